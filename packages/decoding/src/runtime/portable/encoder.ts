import type { InferenceSession } from "onnxruntime-node";
import type { Built } from "../graphs/cache.js";
import { graphPath } from "../graphs/lowering.js";
import type { EncoderFacts } from "../../models/model.js";
import { ENCODER_GRAPH, RESULT } from "../graphs/names.js";
import type { EncoderInput, EngineOptions } from "../engine.js";
import { encoderIndices } from "../feeds.js";
import { integers, openSession, run } from "./session.js";

/** An encoder's session. Each text has a run of its own, so nothing is padded and no text affects another. */
export class SessionEncoder {
  readonly #facts: EncoderFacts;
  readonly #session: InferenceSession;

  private constructor(facts: EncoderFacts, session: InferenceSession) {
    this.#facts = facts;
    this.#session = session;
  }

  static async load({ folder, facts }: Built<EncoderFacts>, options: EngineOptions): Promise<SessionEncoder> {
    return new SessionEncoder(facts, await openSession(graphPath(folder, ENCODER_GRAPH), options));
  }

  async run(inputs: readonly EncoderInput[]): Promise<Float32Array[]> {
    const outputs: Float32Array[] = [];
    for (const input of inputs) {
      const indices = Object.entries(encoderIndices(this.#facts, input));
      const feeds = Object.fromEntries(indices.map(([name, values]) => [name, integers(values)]));
      outputs.push((await run(this.#session, feeds))[RESULT]!.data as Float32Array);
    }
    return outputs;
  }

  dispose(): Promise<void> {
    return this.#session.release();
  }
}
