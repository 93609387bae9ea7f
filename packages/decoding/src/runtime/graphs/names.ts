// The names that the graphs of both backends share. Beside these, each `RowIndex` in use is an input, `[rows]`.

export const ENCODER_GRAPH = "encoder";
export const STEP_GRAPH = "step";

/** Input: the rows that a `pick` keeps. */
export const PICKED = "picked";
/** Output: a step's logits, or what an encoder's head gives. */
export const RESULT = "result";
