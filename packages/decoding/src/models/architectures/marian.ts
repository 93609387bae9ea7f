// Marian (Junczys-Dowmunt et al., 2018): BART's layers, with sinusoidal positions and no norm on the embeddings.

import { z } from "zod";
import { type Tensor, tabulate } from "../../checkpoint/weights/tensor.js";
import { only, parseConfig, size } from "../config.js";
import { embed } from "../layers.js";
import type { Architecture } from "../model.js";
import type { Parameters } from "../parameters.js";
import { BartBody, bartFields, normAfter, SHARED, type Side, withHeads } from "./bart.js";

const Config = z.object({
  ...bartFields,
  ...normAfter,
  decoder_vocab_size: size.nullish(),
  share_encoder_decoder_embeddings: z.boolean().default(true),
  static_position_embeddings: only(true),
  normalize_embedding: only(false),
});

/** Sines in the first half of a row, and cosines in the second, unless the checkpoint stores its own. */
export function sinusoids(parameters: Parameters, side: Side, positions: number, width: number): Tensor {
  const stored = `${side}.embed_positions.weight`;
  if (parameters.has(stored)) return parameters.get(stored, [positions, width]);
  const half = Math.ceil(width / 2);
  return tabulate(positions, width, (position, column) => {
    const angle = position / 10_000 ** ((2 * (column % half)) / width);
    return column < half ? Math.sin(angle) : Math.cos(angle);
  });
}

export const marian: Architecture = {
  prefix: "model",

  generator(source) {
    const config = withHeads(source, parseConfig(source, Config));
    const shared = config.share_encoder_decoder_embeddings;
    const targetSize = shared ? config.vocab_size : (config.decoder_vocab_size ?? config.vocab_size);
    const names = (side: Side) => [`${side}.embed_tokens.weight`, ...(shared ? SHARED : [])];
    return (parameters) => {
      const body = new BartBody(parameters, config);
      const input = (side: Side, vocabularySize: number) => {
        const table = sinusoids(parameters, side, config.max_position_embeddings, config.d_model);
        return embed(body.tokens(names(side), vocabularySize), { table, index: "positions" });
      };
      const inputs = { encoder: input("encoder", config.vocab_size), decoder: input("decoder", targetSize) };
      return body.generator(inputs, names("decoder"), targetSize);
    };
  },
};
