import { PassRoom } from "./addon/batches.js";
import type { Lane } from "./admission.js";
import type { GeneratorEngine } from "./engine.js";
import type { Recorder } from "./recorder.js";

export interface Opening {
  readonly tree: number;
  readonly lane: Lane;
  /** The source, or the prompt less its last token. */
  readonly context: Int32Array;
  readonly copyGate?: Float32Array | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Holds the inputs that wait for their source or prompt to be read. The engine gets a pass at a time. */
export interface Opener {
  has(lane: Lane): boolean;
  /** Resolves, once passes have read it, to the number of its tokens that needed no reading. */
  open(opening: Opening): Promise<number>;
  /** Reads a lane's next tokens, for about so long if it can divide them. */
  pass(lane: Lane, milliseconds: number): Promise<void>;
  /** With `keep`, what was read may serve later inputs. */
  close(tree: number, keep: boolean): void;
}

/** Reads each input whole. */
export class WholeOpener implements Opener {
  readonly #waiting: Record<Lane, { readonly tokens: number; readonly start: () => Promise<void> }[]> = {
    call: [],
    row: [],
  };

  constructor(
    private readonly engine: GeneratorEngine,
    private readonly recorder: Recorder,
  ) {}

  has(lane: Lane): boolean {
    return this.#waiting[lane].length > 0;
  }

  open({ tree, lane, context, copyGate, signal }: Opening): Promise<number> {
    const open = async () => {
      signal?.throwIfAborted();
      const since = performance.now();
      await this.recorder.encode(() => this.engine.open(tree, context, copyGate));
      this.recorder.open(tree, context.length, since);
      return 0;
    };
    return new Promise((resolve, reject) => {
      this.#waiting[lane].push({ tokens: context.length, start: () => open().then(resolve, reject) });
    });
  }

  /** One long input, or as many as share a pass. */
  async pass(lane: Lane): Promise<void> {
    const waiting = this.#waiting[lane];
    const room = new PassRoom(this.engine.onDevice);
    const over = waiting.findIndex(({ tokens }) => !room.takes(tokens));
    await Promise.all(waiting.splice(0, over < 0 ? waiting.length : over).map(({ start }) => start()));
  }

  close(tree: number): void {
    this.engine.close(tree);
  }
}
