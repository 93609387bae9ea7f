// What `choice` adds to a request.
import { SteerbeamError } from "@steerbeam/core-native";
import { constraintsIn } from "../../constraints/phrases/compile.js";
import type { ConstraintState } from "../../search/constraint.js";
import { quote } from "../../validate.js";
import type { ModelText } from "../openers.js";
import type { Shaping } from "./shaping.js";

/** `spaced` says that the model begins with a space, which a choice may bring itself, and `ended` that it would stop after one. */
export async function choiceShaping(
  texts: readonly string[],
  { tokenizer, vocabulary }: ModelText,
  spaced: boolean,
  ended: boolean,
): Promise<Shaping> {
  const space = spaced ? " " : "";
  const spell = async (text: string) => {
    const written = text.startsWith(space) ? text : space + text;
    const tokens = [...(await tokenizer.encodeTarget(written))];
    if (vocabulary.spell(tokens) === written) return { text, tokens, written };
    const message = `This model's vocabulary cannot write the choice ${quote(text)}. Reword it, or use a model that can.`;
    throw new SteerbeamError("UNSPELLABLE_SHAPE", message);
  };
  const all = await Promise.all([...new Set(texts)].map(spell));
  return {
    isJson: false,
    words: texts,
    around(inner) {
      const choices = all.filter(({ tokens }) => {
        const { status, atRisk } = tokens.reduce<ConstraintState>((state, token) => state.after(token), inner);
        return status === "met" && !atRisk;
      });
      if (choices.length === 0) return undefined;
      const least = choices.reduce((most, { tokens }) => Math.max(most, tokens.length), 0) + Number(ended);
      return { least, usual: least, constraint: () => inner, choosing: { choices, ended } };
    },
    textOf(tokens) {
      const spelt = vocabulary.spell(tokens);
      return all.find(({ written }) => written === spelt)?.text ?? spelt.slice(space.length);
    },
    constraintsIn,
    cutShort: () => undefined,
  };
}
