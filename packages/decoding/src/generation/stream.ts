import type { GenerateResult } from "./result.js";

/** The tokens that the model was given. */
export interface Usage {
  readonly sourceTokens: number;
  /** Those of them that came from the prompt cache. */
  readonly cachedTokens: number;
}

/** The pieces add up to the result's text. Leaving the loop early stops the work, and `result` is then rejected. */
export interface TextStream<Result = GenerateResult> extends AsyncIterable<{ readonly text: string }> {
  readonly result: Promise<Result>;
  /** Final once `result` is. */
  readonly usage: Usage;
}

/** What a call tells a stream. */
export interface Progress {
  /** `read` gives a text that the output is sure to begin with. It is called only when a reader wants more. */
  settled(read: () => Promise<string> | string): void;
  opened(usage: Usage): void;
}

/** Nothing is queued, so a slow reader gets longer pieces, and holds nothing up. */
export function streamOf(run: (progress: Progress, signal: AbortSignal) => Promise<GenerateResult>): TextStream {
  const leaving = new AbortController();
  const usage = { sourceTokens: 0, cachedTokens: 0 };
  let latest: Parameters<Progress["settled"]>[0] | undefined;
  let [over, sent] = [false, 0];
  let wake = () => {};
  const progress: Progress = {
    settled(read) {
      latest = read;
      wake();
    },
    opened({ sourceTokens, cachedTokens }) {
      usage.sourceTokens += sourceTokens;
      usage.cachedTokens += cachedTokens;
    },
  };
  const result = run(progress, leaving.signal);
  const end = () => {
    over = true;
    wake();
  };
  result.then(end, end);

  async function* pieces() {
    for (let isLast = false; !isLast; ) {
      if (!latest && !over) await new Promise<void>((resolve) => (wake = resolve));
      const read = latest;
      [isLast, latest] = [over, undefined];
      const text = (isLast ? (await result).text : await read!()).slice(sent);
      sent += text.length;
      if (text !== "") yield { text };
    }
  }
  const iterator = pieces();
  return {
    result,
    usage,
    [Symbol.asyncIterator]: () => ({
      next: () => iterator.next(),
      // A generator would not hear of this while it waits, or before it has begun.
      return() {
        leaving.abort();
        return iterator.return();
      },
    }),
  };
}
