import { SteerbeamError } from "@steerbeam/core-native";
import type { Weights } from "../../checkpoint/types.js";
import { unsupported } from "../config.js";
import type { Architecture, ConfigSource, EncoderHead, EncoderModel, GeneratorModel } from "../model.js";
import { Parameters } from "../parameters.js";
import { bart } from "./bart.js";
import { bert, roberta } from "./bert.js";
import { distilbert } from "./distilbert.js";
import { gpt2 } from "./gpt2.js";
import { llama } from "./llama.js";
import { marian } from "./marian.js";
import { qwen2 } from "./qwen2.js";
import { t5 } from "./t5.js";

/** By the `model_type` of config.json. */
const ARCHITECTURES = new Map<unknown, Architecture>(
  Object.entries({ bart, bert, distilbert, gpt2, llama, marian, qwen2, roberta, t5, "xlm-roberta": roberta }),
);

/** The classes that have each head. Another head's tensors may have the same names and shapes, so names are no guide. */
const TASKS = {
  generator: {
    role: "generator",
    classes: /ConditionalGeneration$|CausalLM$|(?<!Encoder)Model$/,
    verb: "generate text",
  },
  sequence: { role: "encoder", classes: /SequenceClassification$/, verb: "classify texts" },
  tokens: { role: "encoder", classes: /TokenClassification$/, verb: "label tokens" },
  hidden: { role: "encoder", classes: /./, verb: "embed texts" },
} as const;

function architectureFor(source: ConfigSource, task: keyof typeof TASKS): Architecture {
  const { role, classes, verb } = TASKS[task];
  const { model_type: type, architectures: saved, quantization_config } = source.config;
  const architecture = ARCHITECTURES.get(type);
  if (!architecture?.[role]) {
    const able = [...ARCHITECTURES].filter(([, candidate]) => candidate[role]).map(([name]) => name);
    const found = type === undefined ? "no model_type" : `the model_type ${JSON.stringify(type)}`;
    throw new SteerbeamError(
      "UNSUPPORTED_ARCHITECTURE",
      `${source.name} has ${found}, with which Steerbeam cannot ${verb}. Choose a model of one of these types: ` +
        `${able.join(", ")}.`,
    );
  }
  if (Array.isArray(saved) && saved.length > 0 && !saved.some((name) => classes.test(String(name)))) {
    throw new SteerbeamError(
      "UNSUPPORTED_ARCHITECTURE",
      `${source.name} is a ${saved[0]}, which has no head to ${verb} with. Choose a model that was trained for that.`,
    );
  }
  if (quantization_config) throw unsupported(source, ["quantization_config"], "weights must be stored as floats");
  return architecture;
}

/** Checks the config at once. The function that it returns checks the tensors, and reads none. */
export function describeGenerator(source: ConfigSource): (weights: Weights) => GeneratorModel {
  const architecture = architectureFor(source, "generator");
  const describe = architecture.generator!(source);
  return (weights) => describe(new Parameters(source.name, weights, architecture.prefix));
}

/** As `describeGenerator`. */
export function describeEncoder(source: ConfigSource, head: EncoderHead): (weights: Weights) => EncoderModel {
  const architecture = architectureFor(source, head.kind);
  const describe = architecture.encoder!(source, head);
  return (weights) => describe(new Parameters(source.name, weights, architecture.prefix));
}
