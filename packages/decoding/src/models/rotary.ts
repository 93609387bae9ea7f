// Rotary positions (Su et al., 2021) and the ways in which checkpoints scale them for a longer context.

import { z } from "zod";
import { parseConfig, size, unsupported } from "./config.js";
import type { ConfigSource } from "./model.js";
import type { Rotary } from "./operations.js";

const positive = z.number().positive();
const common = { rope_theta: positive.optional(), partial_rotary_factor: positive.max(1).nullish() };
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

/** LongRoPE (Ding et al., 2024) divides each frequency by a factor of its own. Phi-3's first configs call it `su`. */
const LongRope = z.object({
  ...scaled,
  rope_type: z.enum(["longrope", "su"]),
  factor: positive.nullish(),
  attention_factor: positive.nullish(),
  short_factor: z.array(positive),
  long_factor: z.array(positive),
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
    LongRope,
  ]),
);

/** transformers 5 writes `rope_parameters`; earlier versions wrote `rope_theta` and `rope_scaling`. */
const Config = z.object({
  ...common,
  rope_scaling: Scaling.nullish(),
  rope_parameters: Scaling.nullish(),
  original_max_position_embeddings: size.optional(),
});

const ByLayerType = Config.extend({
  rope_parameters: z.object({ full_attention: Scaling.nullish(), sliding_attention: Scaling.nullish() }).nullish(),
});

const clamp = (share: number) => Math.min(Math.max(share, 0), 1);

/** With the positions that it holds for. */
export type BoundedRotary = Rotary & { readonly positions: number };

interface Head {
  readonly size: number;
  readonly positions: number;
  /** Whether the family can turn only a part of it. */
  readonly partial?: boolean;
}

export function readRotary(source: ConfigSource, head: Head): BoundedRotary {
  const config = parseConfig(source, Config);
  return rotaryOf(source, head, config, config.rope_scaling ?? config.rope_parameters);
}

/** For a family whose layers with a window have their own. `early` has what such a layer takes from an early config. */
export function readRotaryOf(
  source: ConfigSource,
  head: Head,
  type: "full_attention" | "sliding_attention",
  early: { readonly base: number; readonly scaled: boolean },
): Rotary {
  const config = parseConfig(source, ByLayerType);
  const scaling = (early.scaled ? config.rope_scaling : undefined) ?? config.rope_parameters?.[type];
  const rope_theta = config.rope_parameters?.[type]?.rope_theta ?? early.base;
  return rotaryOf(source, head, { ...config, rope_theta }, scaling);
}

function rotaryOf(
  source: ConfigSource,
  { size, positions, partial }: Head,
  config: Omit<z.infer<typeof Config>, "rope_parameters">,
  given: z.infer<typeof Scaling> | null | undefined,
): BoundedRotary {
  const scaling = given ?? { rope_type: "default" };
  const field = config.rope_scaling ? "rope_scaling" : "rope_parameters";
  const share = scaling.partial_rotary_factor ?? config.partial_rotary_factor ?? 1;
  const turned = Math.floor(size * share);
  if (share !== 1 && (!partial || turned % 2 !== 0 || turned === 0)) {
    const path = [...(scaling.partial_rotary_factor ? [field] : []), "partial_rotary_factor"];
    throw unsupported(source, path, partial ? "it must leave an even number of a head's values" : "expected 1");
  }
  const base = scaling.rope_theta ?? config.rope_theta ?? 10_000;
  // Rounded as transformers rounds them, since a position multiplies any difference.
  const periods = new Float32Array(turned / 2).map((_, i) => base ** Math.fround((2 * i) / turned));
  const plain = periods.map((period) => 1 / period);
  if (scaling.rope_type === "default" || scaling.rope_type === "dynamic")
    return { frequencies: plain, gain: 1, positions };

  const own = scaling as Exclude<typeof scaling, { rope_type: "default" | "dynamic" }>;
  const trained = config.original_max_position_embeddings ?? own.original_max_position_embeddings ?? positions;
  if (!("short_factor" in own)) return { ...interpolate(own, plain, base, trained), positions };

  // transformers changes factors when a text outgrows its trained length, and reads it all again. Here K/V are shared
  // between texts, so a loaded model keeps to one set.
  const name = source.longContext ? "long_factor" : "short_factor";
  if (own[name].length !== plain.length) throw unsupported(source, [field, name], `expected ${plain.length} numbers`);
  const stretch = own.factor ?? positions / trained;
  return {
    frequencies: periods.map((period, i) => 1 / Math.fround(Math.fround(own[name][i]!) * period)),
    gain: own.attention_factor ?? (stretch <= 1 ? 1 : Math.sqrt(1 + Math.log(stretch) / Math.log(trained))),
    positions: source.longContext ? positions : Math.min(positions, trained),
  };
}

function interpolate(
  scaling: Extract<z.infer<typeof Scaling>, { factor: number }>,
  plain: Float32Array,
  base: number,
  trained: number,
): Rotary {
  const headSize = 2 * plain.length;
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
