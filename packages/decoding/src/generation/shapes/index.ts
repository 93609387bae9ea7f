import type { GrammarModel } from "../../constraints/grammar/grammars.js";
import { dropsFirstSpace, type ModelText } from "../openers.js";
import type { GenerateOptions } from "../options.js";
import { shapeNamedIn } from "../shape-checks.js";
import { choiceShaping } from "./choice.js";
import type { Shaping } from "./shaping.js";

/** `source` is the text itself, and `before` the text that the output continues: a prompt, or nothing. */
export async function shapingFor(
  options: GenerateOptions,
  source: string,
  model: GrammarModel & ModelText,
  before: string,
): Promise<Shaping | undefined> {
  if (!shapeNamedIn(options)) return undefined;
  const spaced = before === "" ? await dropsFirstSpace(model) : /\S$/.test(before);
  if (options.choice) return choiceShaping(options.choice, model, spaced, before === "");
  // Its tables of Unicode properties take a while to load.
  const { grammarShaping } = await import("./grammar.js");
  return grammarShaping(options, source, model, spaced);
}
