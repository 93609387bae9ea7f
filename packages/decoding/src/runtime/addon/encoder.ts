import { type GraphInputs, nativeModel } from "@steerbeam/core-native";
import type { EncoderFacts, EncoderHead } from "../../models/model.js";
import type { EncoderEngine, EncoderInput } from "../engine.js";
import { encoderIndices } from "../feeds.js";
import { concatenate, inPasses } from "./batches.js";
import type { AddonModel } from "./model.js";

/** Texts lie one after another with no padding, and share the weight products. */
export class AddonEncoder implements EncoderEngine {
  readonly width: number;
  readonly maxTokens: number;
  readonly #facts: EncoderFacts;
  readonly #head: EncoderHead;
  readonly #model: AddonModel;

  constructor(facts: EncoderFacts, head: EncoderHead, model: AddonModel) {
    this.width = facts.width;
    this.maxTokens = facts.maxTokens;
    this.#facts = facts;
    this.#head = head;
    this.#model = model;
  }

  async run(inputs: readonly EncoderInput[]): Promise<Float32Array[]> {
    const texts = inputs.map((input) => encoderIndices(this.#facts, input));
    const passes = inPasses(texts, this.#model.onDevice).map(joinTexts);
    return this.#model.call(async (handle) => {
      const outputs: Float32Array[] = [];
      for (const { lengths, joined } of passes) {
        const picked = this.#head.kind === "sequence" ? joined.picked : new Int32Array();
        const values = await nativeModel.encode(handle, lengths, { ...joined, picked });
        let at = 0;
        for (const length of lengths) {
          const size = this.width * (this.#head.kind === "sequence" ? 1 : length);
          outputs.push(values.slice(at, at + size));
          at += size;
        }
      }
      return outputs;
    });
  }

  dispose(): Promise<void> {
    return this.#model.dispose();
  }
}

function joinTexts(texts: readonly GraphInputs[]): { lengths: Int32Array; joined: GraphInputs } {
  const all = (name: keyof GraphInputs) => concatenate(texts.map((text) => text[name]));
  const lengths = Int32Array.from(texts, ({ tokens }) => tokens.length);
  const picked = all("picked");
  for (let text = 0, first = 0; text < texts.length; first += lengths[text++]!) picked[text]! += first;
  const joined = {
    tokens: all("tokens"),
    positions: all("positions"),
    types: all("types"),
    shiftedTokens: all("shiftedTokens"),
    picked,
  };
  return { lengths, joined };
}
