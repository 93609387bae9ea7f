import type { SteerbeamError } from "@steerbeam/metrics";

export const EXIT = { done: 0, failed: 1, usage: 2, regression: 3 } as const;

/** Codes of errors that a different command line would avoid. */
const USAGE_CODES = new Set([
  "INVALID_OPTION",
  "CONFLICTING_OPTIONS",
  "UNKNOWN_LABEL",
  "EMPTY_SOURCE",
  "CANNOT_FIT",
  "UNSPELLABLE_PHRASE",
]);

export function exitStatusOf(error: SteerbeamError): number {
  return USAGE_CODES.has(error.code) ? EXIT.usage : EXIT.failed;
}
