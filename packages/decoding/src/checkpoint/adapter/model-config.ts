import type { JsonObject } from "../types.js";
import type { Weights } from "../weights/weights.js";
import type { AdapterConfig } from "./config.js";
import { TOKEN_TABLE } from "./merge.js";

const HEADS = new Map([
  ["SEQ_CLS", "ForSequenceClassification"],
  ["TOKEN_CLS", "ForTokenClassification"],
]);
const LABEL_LAYER = /\.(classifier|(classifier|classification_head)\.out_proj)\.weight$/;

/** Fine-tuning may add tokens or a classifier. PEFT saves their tensors, but no config that tells of them. */
export function adaptedConfig(base: JsonObject, adapter: AdapterConfig, tensors: Weights): JsonObject {
  const rowsOf = (pattern: RegExp) => tensors.shape(tensors.names.find((name) => pattern.test(name)) ?? "")?.[0];
  const config: Record<string, unknown> = { ...base, vocab_size: rowsOf(TOKEN_TABLE) ?? base.vocab_size };
  const [head, labels] = [HEADS.get(adapter.task_type ?? ""), rowsOf(LABEL_LAYER)];
  if (head === undefined || labels === undefined) return config;

  if (Array.isArray(base.architectures)) {
    config.architectures = base.architectures
      .filter((name) => typeof name === "string")
      .map((name) => name.replace(/(For[A-Z].*|Model)?$/, head));
  }
  if (Object.keys(base.id2label ?? {}).length !== labels) {
    const names = Array.from({ length: labels }, (_, id) => `LABEL_${id}`);
    config.id2label = { ...names };
    config.label2id = Object.fromEntries(names.map((name, id) => [name, id]));
  }
  return config;
}
