// What the steps of the replication pass to one another.
import type { GenerateOptions } from "@steerbeam/decoding";

/** Searches whose settings are tuned separately. */
export type Search = "base" | "oracle" | "strict" | "filter";

export type SearchSettings = Pick<GenerateOptions, "beams" | "lengthPenalty" | "filterRank" | "filterProbability">;

export type SettingsBySearch = Partial<Record<Search, SearchSettings>>;

/** `tune` chooses the search's settings, and defaults to `validation`. */
export interface Splits<Row> {
  readonly train?: readonly Row[];
  readonly validation?: readonly Row[];
  readonly tune?: readonly Row[];
  readonly test: readonly Row[];
}

/** A row, in the same shape for every task. */
export interface Example {
  readonly id: string;
  readonly prompt: string;
  /** The text that phrases come from. */
  readonly source: string;
  readonly reference: string;
  readonly context: string | undefined;
}

export interface Labelled extends Example {
  /** The reference's entities. */
  readonly gold: readonly string[];
  /** The gold phrases that the source contains too. */
  readonly available: readonly string[];
  readonly extracted?: readonly string[];
}

export interface Output extends Labelled {
  readonly text: string;
  /** Their codes. */
  readonly warnings: readonly string[];
}

export interface Workspace {
  /** Shared by all tasks. */
  readonly work: string;
  /** One task's own. */
  readonly folder: string;
  readonly threads: number;
}
