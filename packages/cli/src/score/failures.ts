import { counted, report } from "../messages.js";
import type { Failure } from "./rows.js";

/** The --per-item file lists every failure. */
const CAUSES_SHOWN = 10;

/** Counts failed rows by their cause, so that each cause is reported once. */
export class Failures {
  count = 0;
  readonly #causes = new Map<string, { readonly message: string; others: number }>();

  add({ error: { code, message } }: Failure): void {
    this.count++;
    // Messages of one cause differ only in their numbers and in the values that they quote.
    const key = code + message.replace(/"(?:[^"\\]|\\.)*"|[\d,]+/g, "");
    const cause = this.#causes.get(key);
    if (cause) cause.others++;
    else if (this.#causes.size < CAUSES_SHOWN) this.#causes.set(key, { message, others: 0 });
  }

  report(): void {
    for (const { message, others } of this.#causes.values()) {
      report("error", others === 0 ? message : `${message} (${counted(others, "more row")} failed in this way.)`);
    }
  }
}
