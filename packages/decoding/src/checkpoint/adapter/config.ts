import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";

const patterns = z.record(z.string(), z.number()).nullish();

export const adapterConfigSchema = z.looseObject({
  peft_type: z.string(),
  base_model_name_or_path: z.string().nullish(),
  task_type: z.string().nullish(),
  revision: z.string().nullish(),
  r: z.int().positive().default(8),
  lora_alpha: z.number().default(8),
  use_rslora: z.boolean().nullish(),
  rank_pattern: patterns,
  alpha_pattern: patterns,
  modules_to_save: z.array(z.string()).nullish(),
  init_lora_weights: z.union([z.boolean(), z.string()]).default(true),
  ensure_weight_tying: z.boolean().nullish(),
});
export type AdapterConfig = z.infer<typeof adapterConfigSchema>;

/** Settings that matter only in training, or that say which tensors were saved, which the tensors show as well. */
const WITHOUT_EFFECT = new Set([
  ...["auto_mapping", "peft_version", "inference_mode", "lora_dropout", "runtime_config", "eva_config"],
  ...["target_modules", "exclude_modules", "layers_to_transform", "layers_pattern", "bias", "merge_weights"],
  // These have a value even while their feature is off.
  ...["megatron_core", "qalora_group_size"],
  // PEFT overrules this by the kind of each layer.
  "fan_in_fan_out",
]);

/** Other ways to start (PiSSA, OLoRA, LoftQ and more) change the base model's weights, or the layer's arithmetic. */
const PLAIN_STARTS: readonly unknown[] = [true, false, "gaussian", "eva", "orthogonal"];

export function unsupportedAdapter(name: string, feature: string): SteerbeamError {
  return new SteerbeamError(
    "UNSUPPORTED_ADAPTER",
    `The adapter ${name} uses ${feature}, and only plain LoRA is merged here. Merge it once in Python, with PEFT's ` +
      "merge_and_unload() and save_pretrained(), and name that folder.",
  );
}

/** Refuses every setting that is switched on and not known to be harmless, those of later PEFT releases included. */
export function checkSupported(name: string, config: AdapterConfig): void {
  const refuse = (key: string) => unsupportedAdapter(name, `${key} = ${JSON.stringify(config[key])}`);
  if (config.peft_type !== "LORA") throw refuse("peft_type");
  if (!PLAIN_STARTS.includes(config.init_lora_weights)) throw refuse("init_lora_weights");
  for (const [key, value] of Object.entries(config)) {
    const isOn = typeof value === "object" ? Object.keys(value ?? {}).length > 0 : Boolean(value);
    if (isOn && !WITHOUT_EFFECT.has(key) && !Object.hasOwn(adapterConfigSchema.shape, key)) throw refuse(key);
  }
}

/** The rank of one module's update, and the factor on it. */
export function scalingOf(name: string, config: AdapterConfig, module: string): { rank: number; scale: number } {
  const matches = ([pattern]: [string, number]) => {
    try {
      return new RegExp(`^(.*\\.)?(${pattern})$`).test(module);
    } catch {
      throw unsupportedAdapter(name, `the pattern ${pattern}, which JavaScript cannot read`);
    }
  };
  const rank = Object.entries(config.rank_pattern ?? {}).find(matches)?.[1] ?? config.r;
  const alpha = Object.entries(config.alpha_pattern ?? {}).find(matches)?.[1] ?? config.lora_alpha;
  return { rank, scale: alpha / (config.use_rslora ? Math.sqrt(rank) : rank) };
}
