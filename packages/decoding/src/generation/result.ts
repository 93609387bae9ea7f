import { SteerbeamError } from "@steerbeam/core-native";
import { hasCode } from "../checkpoint/system.js";
import type { RankedChoice } from "../search/choice.js";
import { type Explanation, explain } from "./explanation.js";
import { type Decoder, type Found, type GeneratedText, outputOf } from "./output.js";
import { warningsAbout } from "./output-warnings.js";
import type { Request, Thinking } from "./request.js";
import type { GenerateWarning } from "./warning.js";

export interface GenerateResult extends GeneratedText {
  /** What a reasoning model wrote before its answer. The other fields are the answer's alone. */
  readonly thinking?: Thinking;
  /** Whether the source was cut to fit. */
  readonly truncated: boolean;
  /** The next best outputs, when `best` is above 1. */
  readonly alternatives: readonly GeneratedText[];
  /** With `choice`: all that the other controls allow, likeliest first. */
  readonly choices?: readonly RankedChoice[];
  /** The seed that gives this output again, if anything was drawn at random. */
  readonly seed?: number;
  readonly warnings: readonly GenerateWarning[];
  /** Only when `explain` asks for it. */
  readonly explanation?: Explanation;
}

export async function resultOf(found: readonly Found[], request: Request, decoder: Decoder): Promise<GenerateResult> {
  const attempts = found.map((each, at) =>
    outputOf(each, request, decoder).catch((error: unknown) => {
      if (at > 0 && hasCode(error, "VALUE_REJECTED")) return [];
      throw error;
    }),
  );
  const [best, ...alternatives] = (await Promise.all(attempts)).flat();
  if (!best) {
    throw new SteerbeamError(
      "NO_OUTPUT",
      "The bans or the limits leave the model nothing to write. Remove some, or raise `topK` or `topP`.",
    );
  }
  const explanation = explain(best.text, found[0]!, request.task);
  return {
    ...best,
    ...(request.thinking && { thinking: request.thinking }),
    truncated: request.warnings.some(({ code }) => code === "SOURCE_CUT"),
    alternatives,
    ...(found[0]!.choices && { choices: found[0]!.choices }),
    ...(request.seed === undefined ? {} : { seed: request.seed }),
    warnings: [...request.warnings, ...warningsAbout(best, found[0]!, request, decoder)],
    ...(explanation && {
      explanation: request.support ? { ...explanation, refused: request.support.refused } : explanation,
    }),
  };
}
