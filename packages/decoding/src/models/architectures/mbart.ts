// BART's layers with a norm before each sublayer, and one at the end. These families differ in their embeddings alone.

import { z } from "zod";
import { tabulate } from "../../checkpoint/weights/tensor.js";
import { parseConfig, withDefaults } from "../config.js";
import { embed } from "../layers.js";
import type { Architecture, ConfigSource } from "../model.js";
import type { Operation } from "../operations.js";
import type { Parameters } from "../parameters.js";
import { BartBody, bartFields, embedding, SHARED, type Side, withHeads } from "./bart.js";
import { sinusoids } from "./marian.js";

const Config = z.object({ ...bartFields, pad_token_id: z.int().nonnegative().nullish() });
type Config = ReturnType<typeof withHeads<z.infer<typeof Config>>>;

const family = (
  inputOf: (parameters: Parameters, body: BartBody, config: Config, side: Side) => Operation,
  defaults: ConfigSource["config"] = {},
): Architecture => ({
  prefix: "model",

  generator(source) {
    const config = withHeads(source, parseConfig(withDefaults(source, defaults), Config));
    return (parameters) => {
      const body = new BartBody(parameters, config, "before");
      const input = (side: Side) => inputOf(parameters, body, config, side);
      return body.generator({ encoder: input("encoder"), decoder: input("decoder") }, SHARED, config.vocab_size);
    };
  },
});

const tokensOf = (body: BartBody, config: Config, side: Side) =>
  body.tokens([`${side}.embed_tokens.weight`, ...SHARED], config.vocab_size);

/** mBART (Liu et al., 2020) and mBART-50: BART's embeddings. */
export const mbart = family(embedding);

/** Pegasus (Zhang et al., 2020): Marian's. */
export const pegasus = family((parameters, body, config, side) => {
  const table = sinusoids(parameters, side, config.max_position_embeddings, config.d_model);
  return embed(tokensOf(body, config, side), { table, index: "positions" });
});

/** M2M-100 (Fan et al., 2021) and NLLB: fairseq's sinusoids, which count from after the padding's id. */
export const m2m100 = family(
  (_, body, config, side) => {
    const [half, first, f] = [Math.floor(config.d_model / 2), (config.pad_token_id ?? 1) + 1, Math.fround];
    // Rounded as transformers rounds them.
    const step = f(-Math.log(10_000) / (half - 1));
    const table = tabulate(config.max_position_embeddings, config.d_model, (position, column) => {
      const angle = f((first + position) * f(Math.exp(f((column % half) * step))));
      return column < half ? Math.sin(angle) : column < 2 * half ? Math.cos(angle) : 0;
    });
    return embed(tokensOf(body, config, side), { table, index: "positions" });
  },
  { activation_function: "relu", scale_embedding: true },
);
