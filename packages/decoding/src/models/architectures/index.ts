import { SteerbeamError } from "@steerbeam/core-native";
import { unsupported } from "../config.js";
import type { Architecture, ConfigSource } from "../model.js";
import { bart } from "./bart.js";
import { bert, distilbert, roberta } from "./bert.js";
import { deberta } from "./deberta.js";
import { gemma3, gemma3Text } from "./gemma3.js";
import { gpt2 } from "./gpt2.js";
import { llama, mistral, smollm3 } from "./llama.js";
import { marian } from "./marian.js";
import { m2m100, mbart, pegasus } from "./mbart.js";
import { modernbert } from "./modernbert.js";
import { phi3 } from "./phi3.js";
import { qwen2, qwen3 } from "./qwen.js";
import { mt5, t5 } from "./t5.js";

/** By the `model_type` of config.json. */
const ARCHITECTURES = new Map<unknown, Architecture>(
  Object.entries({
    bart,
    bert,
    "deberta-v2": deberta,
    distilbert,
    gemma3,
    gemma3_text: gemma3Text,
    gpt2,
    llama,
    m2m_100: m2m100,
    marian,
    mbart,
    mistral,
    modernbert,
    mt5,
    pegasus,
    phi3,
    qwen2,
    qwen3,
    roberta,
    smollm3,
    t5,
    "xlm-roberta": roberta,
  }),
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

/** Refuses a model that cannot do `task`. */
export function architectureFor(source: ConfigSource, task: keyof typeof TASKS): Architecture {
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
  const names = Array.isArray(saved) ? saved.filter((name) => typeof name === "string") : [];
  if (names.length > 0 && !names.some((name) => classes.test(name))) {
    throw new SteerbeamError(
      "UNSUPPORTED_ARCHITECTURE",
      `${source.name} is a ${names[0]}, which has no head to ${verb} with. Choose a model that was trained for that.`,
    );
  }
  if (quantization_config) throw unsupported(source, ["quantization_config"], "weights must be stored as floats");
  return architecture;
}
