// The texts that a regular expression matches, in JavaScript's syntax, read by code point.
import { type AST, RegExpParser } from "@eslint-community/regexpp";
import { quote } from "../../validate.js";
import { Classes } from "./classes.js";
import { ANY_CHARACTER, complement, intersection, type Language } from "./language.js";
import { GRAMMAR_LIMITS, type Meter } from "./limits.js";
import { determinised, MATCHED, MATCHED_FOR_GOOD, type Node } from "./subsets.js";

export interface Regex {
  readonly source: string;
  readonly flags: string;
  /** Whether it must match the whole text, and not just somewhere in it. */
  readonly whole: boolean;
}

/** Gets the rest of a sentence that begins with the pattern's name. */
export type Refusal = (problem: string) => never;

/** Without the `u` flag these would be read as plain letters and signs, which is never what their writer meant. */
const MISREAD = /\\(?![dDwWsSnrtfvbx])[a-zA-Z]|\[:|\{,/;

/** Many published patterns escape a sign that needs none, as in `\_`, or leave a bracket bare. The `u` flag allows neither. */
function parse({ source, flags }: Regex, refuse: Refusal): AST.Pattern {
  const inHex = source.replace(/\\([ -/:-@[-`{-~])/g, (_, sign: string) => `\\x${sign.charCodeAt(0).toString(16)}`);
  let problem: string | undefined;
  const lenient = MISREAD.test(inHex) ? [] : [{}];
  for (const mode of flags.includes("v") ? [{ unicodeSets: true }] : [{ unicode: true }, ...lenient]) {
    try {
      return new RegExpParser().parsePattern(inHex, 0, inHex.length, mode);
    } catch (error) {
      if (error instanceof RangeError) refuse(`nests more than ${GRAMMAR_LIMITS.depth} groups. Flatten it.`);
      problem ??= (error as Error).message.split(": ").at(-1)!.toLowerCase();
    }
  }
  return refuse(`is not a regular expression in JavaScript's syntax: ${problem}. Correct it.`);
}

class Translator {
  readonly #nodes: Node[] = [MATCHED, MATCHED_FOR_GOOD].map(() => ({ reads: "nothing", next: [] }));
  readonly #classes: Classes;
  #depth = 0;

  constructor(
    flags: string,
    private readonly meter: Meter,
    private readonly refuse: Refusal,
  ) {
    this.#classes = new Classes(flags, meter, (element, what) => this.#unsupported(element, what));
  }

  /** `anywhere` lets any text come first. */
  languageOf(branches: readonly (readonly AST.Element[])[], last: number, anywhere = false): Language {
    const first = this.#either(branches, last);
    if (anywhere) this.#nodes[first]!.next.push(this.#node(ANY_CHARACTER, [first]));
    return determinised(this.#nodes, first, this.meter);
  }

  #node(reads: Node["reads"], next: number[]): number {
    this.meter.state(this.#nodes.length);
    return this.#nodes.push({ reads, next }) - 1;
  }

  #either(branches: readonly (readonly AST.Element[])[], then: number): number {
    if (++this.#depth > GRAMMAR_LIMITS.depth) this.meter.refuse("nested groups", GRAMMAR_LIMITS.depth);
    const firsts = branches.map((elements) => elements.reduceRight((next, each) => this.#before(each, next), then));
    this.#depth--;
    return this.#node("nothing", firsts);
  }

  /** The first node of an element that `then` follows. */
  #before(element: AST.Element, then: number): number {
    switch (element.type) {
      case "Group":
      case "CapturingGroup":
        if (element.type === "Group" && element.modifiers) return this.#unsupported(element, "flags within it");
        return this.#either(branchesOf(element), then);
      case "Quantifier":
        return this.#repeated(element, then);
      case "Backreference":
        return this.#unsupported(element, "a back-reference");
      case "Assertion":
        if (element.kind === "start" || element.kind === "end") return this.#node(element.kind, [then]);
        if (element.kind === "word") return this.#unsupported(element, "a word boundary");
        return this.#unsupported(
          element,
          element.kind === "lookahead" ? "a look-ahead past its start" : "a look-behind",
        );
      default:
        return this.#node(this.#classes.of(element), [then]);
    }
  }

  #repeated({ element, min, max }: AST.Quantifier, then: number): number {
    let first = then;
    if (max === Infinity) {
      first = this.#node("nothing", [then]);
      this.#nodes[first]!.next.push(this.#before(element, first));
    } else {
      for (let count = min; count < max; count++) first = this.#node("nothing", [this.#before(element, first), then]);
    }
    for (let count = 0; count < min; count++) first = this.#before(element, first);
    return first;
  }

  #unsupported({ raw }: AST.NodeBase, what: string): never {
    return this.refuse(`has ${what}, ${quote(raw)}, which cannot be enforced. Write it without one.`);
  }
}

const branchesOf = ({ alternatives }: { alternatives: AST.Alternative[] }) => alternatives.map((each) => each.elements);

/** The look-aheads that are tried at the text's start, and the elements without them. */
function opening(elements: readonly AST.Element[], whole: boolean) {
  const isKind = (element: AST.Element | undefined, kind: string) =>
    element?.type === "Assertion" && element.kind === kind;
  const from = isKind(elements[0], "start") ? 1 : 0;
  let to = from;
  while ((whole || from > 0) && isKind(elements[to], "lookahead")) to++;
  return { looks: elements.slice(from, to) as AST.LookaheadAssertion[], rest: elements.toSpliced(from, to - from) };
}

export function matching(regex: Regex, meter: Meter, refuse: Refusal): Language {
  const { source, flags, whole } = regex;
  if (flags.includes("m")) refuse("has the flag m, which cannot be enforced. Remove it.");
  meter.spend(4 * source.length);
  const branches = branchesOf(parse(regex, refuse));
  const { looks, rest } = branches.length === 1 ? opening(branches[0]!, whole) : { looks: [], rest: undefined };
  const translator = new Translator(flags, meter, refuse);
  return looks.reduce(
    (language, look) => {
      const ahead = translator.languageOf(branchesOf(look), MATCHED_FOR_GOOD);
      return intersection(language, look.negate ? complement(ahead, meter) : ahead, meter);
    },
    translator.languageOf(rest ? [rest] : branches, whole ? MATCHED : MATCHED_FOR_GOOD, !whole),
  );
}
