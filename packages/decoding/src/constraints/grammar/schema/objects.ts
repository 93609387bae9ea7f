import { GRAMMAR } from "@steerbeam/core-native";
import type { Rule } from "../builder.js";
import { complement, intersection, isEmpty, type Language, oneOfTexts } from "../language.js";
import type { Compiler } from "./compiler.js";
import { type Keywords, KIND, type Schema } from "./keywords.js";
import { type Alternative, countsOf, kindsOf, requiredBy, schemasOfProperty } from "./merged.js";
import type { Strings } from "./strings.js";

/** Names that the schema does not list, and that the same patterns match. */
interface Region {
  readonly names: Language;
  readonly matched: readonly (readonly [Keywords, Schema])[];
}

function regionsOf(parts: Alternative, listed: readonly string[], { document }: Compiler): Region[] {
  const { meter } = document;
  let regions: Region[] = [{ names: complement(oneOfTexts(listed, meter), meter), matched: [] }];
  for (const part of parts) {
    for (const [pattern, schema] of Object.entries(part.patternProperties ?? {})) {
      const like = document.matching(pattern, part, "patternProperties");
      const split = regions.flatMap(({ names, matched }): Region[] => [
        { names: intersection(names, like, meter), matched: [...matched, [part, schema]] },
        { names: intersection(names, complement(like, meter), meter), matched },
      ]);
      regions = split.filter(({ names }) => !isEmpty(names));
    }
  }
  return regions;
}

function member(
  compiler: Compiler,
  key: unknown,
  writeName: (from: number) => number,
  schemas: readonly Schema[],
): Rule {
  const { builder } = compiler;
  const write = (entry: number) =>
    builder.call(builder.literal(writeName(entry), ": "), compiler.ruleOf(schemas), GRAMMAR.end);
  return { entry: builder.rule(key, write), budget: Infinity };
}

/** Whether to write names that the schema neither lists nor has a pattern for. Left free to, a model makes them up. */
function writesUnlisted(parts: Alternative): boolean {
  const lists = ({ properties = {} }: Alternative[number]) => Object.values(properties).some((each) => each !== false);
  const invites = parts.some((part) => part.additionalProperties || part.propertyNames || part.minProperties);
  return invites || !parts.some((part) => lists(part) || part.patternProperties);
}

/** A rule for each kind of member whose name is not listed. */
function unlistedMembers(
  parts: Alternative,
  listed: readonly string[],
  names: readonly Strings[],
  compiler: Compiler,
): Rule[] {
  const { builder } = compiler;
  const isClosed = (part: Keywords) => part.additionalProperties === false && !part.patternProperties;
  if (parts.some(isClosed)) return [];
  const invited = writesUnlisted(parts);
  if (!invited && !parts.some((part) => part.patternProperties)) return [];
  return regionsOf(parts, listed, compiler).flatMap((region) => {
    const schemas = parts.flatMap((part) => {
      const own = region.matched.flatMap(([owner, schema]) => (owner === part ? [schema] : []));
      return own.length > 0 ? own : [part.additionalProperties ?? true];
    });
    if (schemas.includes(false) || (!invited && region.matched.length === 0)) return [];
    return names.map((strings) => {
      const entry = builder.rule({}, (start) => builder.string(start, strings.language(region.names), GRAMMAR.end));
      const writeName = (from: number) => {
        const to = builder.state();
        builder.call(from, { entry, budget: strings.most }, to);
        return to;
      };
      return member(compiler, {}, writeName, schemas);
    });
  });
}

/** `{"a": 1, "b": 2}`: the listed names in the schema's order, and then any others. Its commas spend its budget. */
export function objectRule(parts: Alternative, compiler: Compiler): Rule | undefined {
  const { builder, document } = compiler;
  const { least, most } = countsOf(parts, "Properties");
  const required = requiredBy(parts);
  if (Math.max(least, required.size) > most) return undefined;
  for (const part of parts) {
    if ((part.unevaluatedProperties ?? true) !== true) document.refuseUnenforced(part, "unevaluatedProperties");
  }

  const entry = builder.rule(`object ${document.keyOf(parts)}`, (start) => {
    const listed = [...new Set([...parts.flatMap((part) => Object.keys(part.properties ?? {})), ...required])];
    const names = compiler.alternatives
      .of(parts.map((part) => part.propertyNames ?? true))
      .flatMap((each) => (kindsOf(each) & KIND.string ? [compiler.stringsOf(each)] : []));
    const members = listed.map((name) => {
      const schemas = names.some((each) => each.allows(name)) ? schemasOfProperty(parts, name, document) : [false];
      const spelt = JSON.stringify(name);
      return member(compiler, `${spelt} ${document.keyOf(schemas)}`, (from) => builder.literal(from, spelt), schemas);
    });
    const others = unlistedMembers(parts, listed, names, compiler);
    // A name that is not listed may come twice, so only the first counts.
    if (others.length > 0 && least > listed.length + 1) {
      const problem = "needs several names that the schema does not list. List them, or lower it.";
      document.refuse(parts.find((part) => part.minProperties === least)!, "minProperties", problem);
    }
    // No object has that many members, so the rule has no way out.
    if (least > listed.length + 1) return;

    const lastRequired = listed.findLastIndex((name) => required.has(name));
    const enough = least > required.size ? least : 1;
    // By the place in the list, and the members so far: the states before a name, and those after a value.
    const grid = () =>
      Array.from({ length: listed.length + 2 }, () => Array.from({ length: enough + 1 }, () => builder.state()));
    const [before, after] = [grid(), grid()];
    for (const [at, row] of before.entries()) {
      for (const [count, state] of row.entries()) {
        const [here, more] = [after[at]![count]!, at > listed.length ? count : Math.min(count + 1, enough)];
        if (at > lastRequired && (least <= required.size || count === enough)) builder.literal(here, "}", GRAMMAR.end);
        if (count > 0) builder.literal(here, ", ", state, true);
        else if (most > 0) builder.skip(here, state);
        if (at >= listed.length) for (const other of others) builder.call(state, other, after.at(-1)![more]!);
        else builder.call(state, members[at]!, after[at + 1]![more]!);
        if (at < listed.length && !required.has(listed[at]!)) builder.skip(state, before[at + 1]![count]!);
      }
    }
    builder.literal(start, "{", after[0]![0]);
  });
  return { entry, budget: Math.max(0, most - 1) };
}
