// What `schema`, `pattern` and `choice` have in common.
import type { Constraint, Phrases } from "../../constraints/phrases/compile.js";
import type { ChoiceStrategy } from "../../search/choice.js";
import type { ConstraintState } from "../../search/constraint.js";
import type { Finished } from "../../search/hypothesis.js";
import { refuseClash } from "../../validate.js";
import type { GenerateOptions } from "../options.js";
import { shapeNamedIn } from "../shape-checks.js";
import type { GenerateWarning } from "../warning.js";

/** A shape with the request's other constraints within it. */
export interface Bound {
  /** Tokens that are sure to be enough, after the prefix. */
  readonly least: number;
  /** Tokens that an unset limit should allow. */
  readonly usual: number;
  /** `room` is the number of tokens that may be written. */
  constraint(room: number): ConstraintState;
  readonly choosing?: Pick<ChoiceStrategy, "choices" | "ended">;
}

export interface Shaping {
  /** Whether phrases and facts are read in the values of JSON, and not in the text as it stands. */
  readonly isJson: boolean;
  /** The caller's own words in it, which count as facts. */
  readonly words: readonly string[];
  /** `undefined` if no output is found that meets them all. */
  around(inner: ConstraintState, opening: readonly number[]): Bound | undefined;
  textOf(tokens: readonly number[]): string;
  constraintsIn(text: string, phrases: Phrases): Constraint[];
  /** Set if the output closed before the model would have closed it. */
  cutShort(found: Omit<Finished, "reason"> & { readonly finish: string }, limit: number): GenerateWarning | undefined;
  parse?(text: string): Promise<unknown>;
}

/** For a shape whose `around` found no output. */
export function refuseInner(options: GenerateOptions, { require, added, forbid }: Phrases): never {
  const asked = { require: require.length, forbid: forbid.length, grounded: options.grounded };
  const names = Object.entries(asked).flatMap(([name, given]) => (given ? [name] : []));
  const obeyed = [...new Set([...names, ...added.map(({ from }) => from)])].map((name) => `\`${name}\``);
  const room = require.length + added.length > 0 ? "Make room in it for the phrases" : "Loosen it";
  const lack = options.grounded ? ", let what the source may lack be left out" : "";
  refuseClash(
    `No output was found that fits \`${shapeNamedIn(options)}\` and also obeys ${obeyed.join(" and ")}. ` +
      `${room}${lack}, or remove one of them.`,
  );
}
