import type { Device } from "@steerbeam/decoding";
import type { Checkout } from "./checkouts.ts";

/** What the flags say for every part. */
export interface Settings {
  readonly device: Device;
  readonly threads: number;
  /** No new call starts after this long. */
  readonly minutes: number;
  /** The baseline if there is one, then this checkout. */
  readonly checkouts: readonly Checkout[];
}

/** The order is reversed in every other round, so that neither drift nor going first favours anyone. */
export const inTurn = <Player>(players: readonly Player[], round: number): readonly Player[] =>
  round % 2 === 0 ? players : players.toReversed();
