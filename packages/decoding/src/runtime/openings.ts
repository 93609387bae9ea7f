import { TOKENS_PER_PASS } from "./addon/batches.js";
import type { Lane, Ticket } from "./admission.js";

/** Inputs that wait for their source or prompt to be read. The engine gets a pass at a time, so a call can go first. */
export class Openings {
  readonly #waiting: Record<Lane, { readonly tokens: number; readonly start: () => Promise<void> }[]> = {
    call: [],
    row: [],
  };

  has(lane: Lane): boolean {
    return this.#waiting[lane].length > 0;
  }

  /** Settles as `open` does, once a pass has taken it. */
  add({ lane, tokens }: Ticket, open: () => Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting[lane].push({ tokens, start: () => open().then(resolve, reject) });
    });
  }

  /** Opens a lane's next inputs: one long one, or as many as share a pass. */
  async pass(lane: Lane): Promise<void> {
    const waiting = this.#waiting[lane];
    let tokens = 0;
    const over = waiting.findIndex((each, index) => {
      tokens += each.tokens;
      return index > 0 && tokens > TOKENS_PER_PASS;
    });
    await Promise.all(waiting.splice(0, over < 0 ? waiting.length : over).map(({ start }) => start()));
  }
}
