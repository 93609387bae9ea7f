// A plan that travels with the source, in the form of the MReD data set: "label | label  ==> text".
import { segmentsOf } from "@steerbeam/decoding/internal";
import { type GenerationFlags, promptsWithPlan } from "./flags.js";

const LABEL = "[\\p{L}\\p{N}_][\\p{L}\\p{N}_ -]{0,63}";
/** Later arrows belong to the text. */
const PLAN_PREFIX = new RegExp(`^\\s*(${LABEL}(?:\\| *${LABEL})*) ==>(?: |$)`, "u");
/** Several words, with neither a bar nor a second space before the arrow: "The input ==> the output". */
const PROSE = /^[^|]* [^|]*[^| ]$/;

/** Takes the plan off a source, in a run that has a use for one. In any other, an arrow is only text. */
export function splitPlan(source: string, flags: GenerationFlags): { body: string; plan?: string[] } {
  const found = flags.guide !== undefined || promptsWithPlan(flags) ? PLAN_PREFIX.exec(source) : null;
  if (!found || PROSE.test(found[1]!)) return { body: source };
  return { body: source.slice(found[0].length), plan: found[1]!.split("|").map((label) => label.trim()) };
}

/** What `{structure}` stands for in a template. */
export function planInPrompt(plan: readonly string[], { unit }: GenerationFlags): string {
  return (unit === "segment" ? segmentsOf(plan) : plan).join(" | ");
}
