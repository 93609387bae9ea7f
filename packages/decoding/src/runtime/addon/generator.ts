import { nativeModel, SteerbeamError, type StepReport } from "@steerbeam/core-native";
import type { GeneratorFacts, GeneratorShape } from "../../models/model.js";
import { type GeneratorEngine, type PromptReader, ROW, type Step } from "../engine.js";
import { checkIds, checkLength } from "../feeds.js";
import { concatenate, PassRoom } from "./batches.js";
import type { AddonModel } from "./model.js";

/** Trees that will be opened in one pass. */
interface Opening {
  readonly trees: number[];
  readonly contexts: Int32Array[];
  readonly gates: (Float32Array | undefined)[];
  readonly room: PassRoom;
  readonly done: Promise<void>;
}

export class AddonGenerator implements GeneratorEngine {
  readonly shape: GeneratorShape;
  readonly valueBytes: number;
  readonly facts: GeneratorFacts;
  readonly onDevice: boolean;
  readonly prompts: PromptReader | undefined;
  readonly stepAtOnce: GeneratorEngine["stepAtOnce"];
  readonly #model: AddonModel;
  /** The last call made, if it opens trees and has not started, so that more may join it. */
  #opening: Opening | undefined;

  constructor(facts: GeneratorFacts, model: AddonModel) {
    this.shape = facts.shape;
    this.facts = facts;
    this.#model = model;
    this.onDevice = model.onDevice;
    this.valueBytes = model.valueBytes;
    if (model.onDevice) return;
    if (this.shape.kind === "decoder-only") this.prompts = this.#promptReader();
    else this.stepAtOnce = (step) => this.step(step, true);
  }

  async open(tree: number, context: Int32Array, copyGate?: Float32Array): Promise<void> {
    // Checked here, so that a bad context does not fail the others in its pass.
    this.#checkContext(context);
    while (!this.#opening?.room.takes(context.length)) this.#opening = this.#queueOpening();
    this.#opening.trees.push(tree);
    this.#opening.contexts.push(context.slice());
    this.#opening.gates.push(copyGate);
    return this.#opening.done;
  }

  async step(step: Step, atOnce = false): Promise<Float64Array> {
    this.#opening = undefined;
    // The caller may use its arrays again before this call's turn comes.
    const [rows, outputs, queries] = [step.rows.slice(), step.outputs.slice(), step.queries.slice()];
    checkIds(
      rows.filter((_, at) => at % ROW.width === ROW.token),
      this.shape.vocabularySize,
    );
    return this.#model.call((handle) => nativeModel.step(handle, rows, outputs, queries).catch(rethrowStep), atOnce);
  }

  async observe(source: Int32Array, tokens: Int32Array): Promise<Float32Array> {
    this.#opening = undefined;
    this.#checkContext(source);
    checkIds(tokens, this.shape.vocabularySize);
    const copies = [source.slice(), tokens.slice()] as const;
    return this.#model.call((handle) => nativeModel.observe(handle, ...copies).catch(rethrowStep));
  }

  report(): StepReport {
    return this.#model.stepReport();
  }

  close(tree: number): void {
    this.#opening = undefined;
    // It fails only after disposal, and then the tree is gone too.
    this.#model.call((handle) => nativeModel.closeTree(handle, tree)).catch(() => {});
  }

  dispose(): Promise<void> {
    this.#opening = undefined;
    return this.#model.dispose();
  }

  #promptReader(): PromptReader {
    const model = this.#model;
    return {
      start: async (tree, prompt, donor, shared) => {
        this.#checkContext(prompt);
        await model.call((handle) => nativeModel.startPrompt(handle, tree, prompt.length, donor, shared));
      },
      read(parts) {
        const trees = Int32Array.from(parts, ({ tree }) => tree);
        const lengths = Int32Array.from(parts, ({ tokens }) => tokens.length);
        const tokens = concatenate(parts.map((part) => part.tokens));
        return model.call((handle) => nativeModel.readPrompts(handle, trees, lengths, tokens));
      },
      keep: (tree) => void model.call((handle) => nativeModel.keepPrompt(handle, tree)).catch(() => {}),
    };
  }

  #checkContext(context: Int32Array): void {
    const { kind, maxPositions, vocabularySize } = this.shape;
    checkLength(context.length + (kind === "decoder-only" ? 1 : 0), 1, maxPositions);
    checkIds(context, kind === "decoder-only" ? vocabularySize : this.facts.sourceVocabularySize);
  }

  #queueOpening(): Opening {
    const trees: number[] = [];
    const contexts: Int32Array[] = [];
    const gates: Opening["gates"] = [];
    const done = this.#model.call((handle) => {
      if (this.#opening?.trees === trees) this.#opening = undefined;
      const lengths = Int32Array.from(contexts, ({ length }) => length);
      return nativeModel.openTrees(handle, Int32Array.from(trees), lengths, concatenate(contexts), gates);
    });
    return { trees, contexts, gates, room: new PassRoom(this.onDevice), done };
  }
}

/** The addon rejects with a RangeError when the rows are at fault. */
function rethrowStep(cause: Error): never {
  throw cause.name === "RangeError" ? new SteerbeamError("INVALID_STEP", cause.message) : cause;
}
