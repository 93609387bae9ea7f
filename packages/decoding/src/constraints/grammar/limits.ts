// What a schema or a pattern may cost. All that compiles one counts its work here, so a refusal comes quickly.
import { SteerbeamError } from "@steerbeam/core-native";

export const GRAMMAR_LIMITS = {
  /** Of a schema as JSON, or of a pattern. */
  characters: 500_000,
  /** Levels of nesting. */
  depth: 200,
  states: 150_000,
  /** Steps that make no state, such as those of merging alternatives. */
  work: 1_000_000,
  /** The ways to meet the keywords of one value. */
  alternatives: 1024,
  /** The characters of a source from which spans are taken. */
  source: 100_000,
};

/** Making a state takes about as long as this many other steps. */
const WORK_A_STATE = 4;

export type Subject = "schema" | "pattern";

export function refuse(subject: Subject, message: string): never {
  throw new SteerbeamError(subject === "schema" ? "UNSUPPORTED_SCHEMA" : "UNSUPPORTED_PATTERN", message);
}

export class Meter {
  #work = 0;
  readonly #paid = new Set<string>();

  constructor(readonly subject: Subject) {}

  spend(work: number): void {
    this.#work += work;
    if (this.#work > GRAMMAR_LIMITS.work) this.refuse("steps to compile", GRAMMAR_LIMITS.work);
  }

  /** For work that the process caches. It counts even when cached, so that a refusal does not depend on earlier calls. */
  spendOnce(key: string, work: number): void {
    if (!this.#paid.has(key)) this.spend(work);
    this.#paid.add(key);
  }

  /** Counts a state that makes `count` in its automaton. */
  state(count: number): void {
    if (count > GRAMMAR_LIMITS.states) this.refuse("states", GRAMMAR_LIMITS.states);
    this.spend(WORK_A_STATE);
  }

  refuse(what: string, limit: number): never {
    const fix = "Make it smaller: large counts, and alternatives within alternatives, cost the most.";
    refuse(this.subject, `The ${this.subject} is past the limit of ${limit.toLocaleString("en")} ${what}. ${fix}`);
  }
}
