// What `schema`, `pattern` and `choice` have in common.
import type { Constraint, Phrases } from "../../constraints/phrases/compile.js";
import type { ChoiceStrategy } from "../../search/choice.js";
import type { ConstraintState } from "../../search/constraint.js";
import type { Finished } from "../../search/hypothesis.js";
import { refuseClash } from "../../validate.js";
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
  /** Throws if no output is found that meets them all. */
  around(inner: ConstraintState, opening: readonly number[]): Bound;
  textOf(tokens: readonly number[]): string;
  constraintsIn(text: string, phrases: Phrases): Constraint[];
  /** Set if the output closed before the model would have closed it. */
  cutShort(found: Omit<Finished, "reason"> & { readonly finish: string }, limit: number): GenerateWarning | undefined;
  parse?(text: string): Promise<unknown>;
}

export function refuseInner(name: string): never {
  refuseClash(
    `No output was found that fits \`${name}\` and also obeys \`require\`, \`forbid\` and \`grounded\`. ` +
      "Make room in it for the phrases, let what the source may lack be left out, or remove one of them.",
  );
}
