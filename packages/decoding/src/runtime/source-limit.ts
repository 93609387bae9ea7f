import type { GeneratorShape } from "../models/model.js";
import { refuseClash } from "../validate.js";

/** To end a message about the model's limit on positions. */
export const stretchHint = ({ stretches }: GeneratorShape): string =>
  stretches ? " Loaded with `longContext`, it takes more." : "";

/** The caller's limit on a source's tokens, or else the model's usual one. */
export function sourceLimit(shape: GeneratorShape, asked = shape.maxSourceTokens): number {
  const most = shape.longestSource ?? shape.maxSourceTokens;
  if (asked > most)
    refuseClash(`\`maxSourceTokens\` is ${asked}, but this model takes ${most}. Lower it.${stretchHint(shape)}`);
  return asked;
}
