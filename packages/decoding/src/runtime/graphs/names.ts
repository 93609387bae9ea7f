// The inputs and outputs of the stock graphs. Beside these, each `RowIndex` in use is an int32 input, `[rows]`.

export const ENCODER_GRAPH = "encoder";
export const STEP_GRAPH = "step";

/** Input: the rows that a `pick` keeps, int32. */
export const PICKED = "picked";
/** Input, `[rows, slots + rows]`: 0 where a row may attend, and minus infinity elsewhere. */
export const MASK = "mask";
/** Input: the position of each column of the mask, int32. */
export const KEY_POSITIONS = "keyPositions";
/** Inputs, `[slots, key heads, head size]`. */
export const pastKeys = (layer: number) => `pastKeys.${layer}`;
export const pastValues = (layer: number) => `pastValues.${layer}`;
/** Outputs of the encoder and inputs of the step: `[heads, head size, tokens]` and `[heads, tokens, head size]`. */
export const sourceKeys = (layer: number) => `sourceKeys.${layer}`;
export const sourceValues = (layer: number) => `sourceValues.${layer}`;

/** Output: a step's logits, or what an encoder's head gives. */
export const RESULT = "result";
/** Output, `[rows, width]`: the first layer's keys, then its values, then the next layer's. */
export const NEW_KEY_VALUES = "newKeyValues";

/** Outputs of an encoder-decoder that are fetched only for copying. The graphs compute all of them anyway. */
export const COPY_OUTPUTS = {
  encoder: ["sourceStates", "sourceMemory"],
  step: ["sourceQueries", "decoderStates", "decoderInputs"],
} as const;
