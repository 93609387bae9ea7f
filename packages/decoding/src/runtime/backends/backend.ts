import type { ModelHandle, ModelOptions } from "@steerbeam/core-native";
import type { EncoderFacts, GeneratorFacts } from "../../models/model.js";
import type { EngineOptions } from "../engine.js";
import type { Built } from "../graphs/cache.js";
import type { Lowering } from "../graphs/lowering.js";

/** A way to run models: how their graphs are written, and which kind of model in the addon runs them. */
export interface Backend extends Lowering {
  /** Whether weights, K/V and logits stay in a provider's memory. */
  readonly onDevice: boolean;
  load(
    handle: ModelHandle,
    built: Built<GeneratorFacts | EncoderFacts>,
    common: ModelOptions,
    options: EngineOptions,
  ): Promise<void>;
}
