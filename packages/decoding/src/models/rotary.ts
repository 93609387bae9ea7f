// Rotary positions (Su et al., 2021) and the ways in which checkpoints scale them for a longer context.

import { z } from "zod";
import { only, parseConfig, size } from "./config.js";
import type { ConfigSource } from "./model.js";
import type { Rotary } from "./operations.js";

const positive = z.number().positive();
const common = { rope_theta: positive.optional(), partial_rotary_factor: only(1) };
const scaled = { ...common, factor: positive, original_max_position_embeddings: size.optional() };

const Yarn = z.object({
  ...scaled,
  rope_type: z.literal("yarn"),
  attention_factor: positive.nullish(),
  mscale: z.number().nullish(),
  mscale_all_dim: z.number().nullish(),
  beta_fast: z.number().nullish(),
  beta_slow: z.number().nullish(),
  truncate: z.boolean().default(true),
});

/** Early configs say `type` for `rope_type`. */
const Typed = z.looseObject({}).transform((fields): unknown => ({ rope_type: fields.type ?? "default", ...fields }));

const Scaling = Typed.pipe(
  z.discriminatedUnion("rope_type", [
    // Dynamic scaling begins only past `max_position_embeddings`, where generation ends.
    z.object({ ...common, rope_type: z.enum(["default", "dynamic"]) }),
    z.object({ ...scaled, rope_type: z.literal("linear") }),
    z.object({ ...scaled, rope_type: z.literal("llama3"), low_freq_factor: positive, high_freq_factor: positive }),
    Yarn,
  ]),
);

/** transformers 5 writes `rope_parameters`; earlier versions wrote `rope_theta` and `rope_scaling`. */
const Config = z.object({
  ...common,
  rope_scaling: Scaling.nullish(),
  rope_parameters: Scaling.nullish(),
  original_max_position_embeddings: size.optional(),
});

const clamp = (share: number) => Math.min(Math.max(share, 0), 1);

export function readRotary(source: ConfigSource, headSize: number, maxPositions: number): Rotary {
  const config = parseConfig(source, Config);
  const scaling = config.rope_scaling ?? config.rope_parameters ?? { rope_type: "default" };
  const base = scaling.rope_theta ?? config.rope_theta ?? 10_000;
  // Rounded as transformers rounds them, since a position multiplies any difference.
  const plain = new Float32Array(headSize / 2).map((_, i) => 1 / Math.fround(base ** Math.fround((2 * i) / headSize)));
  if (!("factor" in scaling)) return { frequencies: plain, gain: 1 };

  const trained = config.original_max_position_embeddings ?? scaling.original_max_position_embeddings ?? maxPositions;
  /** `share` is how far a frequency is interpolated. High ones, which tell neighbours apart, stay as they are. */
  const interpolated = (share: (frequency: number, index: number) => number) =>
    plain.map((frequency, index) => frequency * (1 - clamp(share(frequency, index)) * (1 - 1 / scaling.factor)));
  switch (scaling.rope_type) {
    case "linear":
      return { frequencies: interpolated(() => 1), gain: 1 };
    case "llama3": {
      const { low_freq_factor: low, high_freq_factor: high } = scaling;
      const turns = (frequency: number) => (trained * frequency) / (2 * Math.PI);
      return { frequencies: interpolated((frequency) => (high - turns(frequency)) / (high - low)), gain: 1 };
    }
    case "yarn": {
      const indexOf = (turns: number) => (headSize * Math.log(trained / (turns * 2 * Math.PI))) / (2 * Math.log(base));
      const [fast, slow] = [indexOf(scaling.beta_fast || 32), indexOf(scaling.beta_slow || 1)];
      const first = Math.max(scaling.truncate ? Math.floor(fast) : fast, 0);
      const last = Math.min(scaling.truncate ? Math.ceil(slow) : slow, headSize - 1);
      return {
        frequencies: interpolated((_, index) => (index - first) / (last - first || 0.001)),
        gain: yarnGain(scaling),
      };
    }
  }
}

/** YaRN's attention temperature (Peng et al., 2023). */
function yarnGain({ factor, attention_factor, mscale, mscale_all_dim }: z.infer<typeof Yarn>): number {
  const gain = (weight: number) => (factor <= 1 ? 1 : 1 + 0.1 * weight * Math.log(factor));
  return attention_factor ?? (mscale && mscale_all_dim ? gain(mscale) / gain(mscale_all_dim) : gain(1));
}
