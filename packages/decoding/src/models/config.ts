// Reading config.json. A value that would change the result is either honoured or refused here, by name.

import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import type { ConfigSource, EncoderHead } from "./model.js";
import type { Activation, Heads } from "./operations.js";

export const size = z.int().positive();

const ACTIVATIONS = {
  relu: "relu",
  gelu: "gelu",
  gelu_python: "gelu",
  gelu_new: "gelu-tanh",
  gelu_fast: "gelu-tanh",
  gelu_pytorch_tanh: "gelu-tanh",
  quick_gelu: "gelu-sigmoid",
  silu: "silu",
  swish: "silu",
  tanh: "tanh",
} as const satisfies Record<string, Activation>;

type ActivationName = keyof typeof ACTIVATIONS;

export const activation = z
  .enum(Object.keys(ACTIVATIONS) as ActivationName[])
  .transform((name): Activation => ACTIVATIONS[name]);

/** An option of which only transformers' default is supported. */
export function only(value: boolean | string | number) {
  return z.literal(value).nullish();
}

export const labelFields = { id2label: z.record(z.string(), z.unknown()).nullish(), num_labels: size.optional() };

export function labelCount(config: z.infer<z.ZodObject<typeof labelFields>>, fallback = 2): number {
  return config.id2label ? Object.keys(config.id2label).length : (config.num_labels ?? fallback);
}

export function unsupported(source: ConfigSource, path: readonly PropertyKey[], reason: string): SteerbeamError {
  const value = path.reduce<unknown>((parent, key) => (parent as Record<PropertyKey, unknown>)?.[key], source.config);
  const found = value === undefined ? "is missing" : `is ${JSON.stringify(value)}`;
  return new SteerbeamError(
    "UNSUPPORTED_CONFIG",
    `In the config.json of ${source.name}, "${path.join(".")}" ${found}, which is not supported (${reason}). ` +
      "Correct it if it is a mistake, or choose another model: docs/models.md lists what is supported.",
  );
}

export function parseConfig<Schema extends z.ZodType>(source: ConfigSource, schema: Schema): z.output<Schema> {
  const result = schema.safeParse(source.config);
  if (result.success) return result.data;
  const { path, message } = result.error.issues[0]!;
  throw unsupported(source, path, message.replace(/^Invalid \w+( value)?[:.] /, ""));
}

/** With the values that a family's configs may leave out. */
export function withDefaults(source: ConfigSource, defaults: ConfigSource["config"]): ConfigSource {
  return { ...source, config: { ...defaults, ...source.config } };
}

/** The usual heads, which split `width` between them. `field` is where the config counts them. */
export function evenHeads(source: ConfigSource, field: string, count: number, width: number): Heads {
  if (width % count !== 0) throw unsupported(source, [field], `it must divide the model's width, ${width}`);
  return { count, keyCount: count, size: width / count, scale: (width / count) ** -0.5 };
}

/** How many of an encoder's `layers` the head needs. */
export function depthFor(source: ConfigSource, head: EncoderHead, layers: number): number {
  const depth = head.kind === "hidden" ? (head.layer ?? layers) : layers;
  if (depth <= layers) return depth;
  throw new SteerbeamError(
    "INVALID_OPTION",
    `\`layer\` must be at most ${layers} for ${source.name}, but is ${depth}.`,
  );
}
