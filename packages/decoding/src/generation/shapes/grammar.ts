// What `schema` and `pattern` add to a request.
import { GRAMMAR } from "@steerbeam/core-native";
import { type GrammarModel, grammarFor } from "../../constraints/grammar/grammars.js";
import { UNREAD, valuesIn } from "../../constraints/grammar/json-values.js";
import { ShapeState } from "../../constraints/grammar/state.js";
import { constraintsIn } from "../../constraints/phrases/compile.js";
import { type ConstraintState, FREE } from "../../search/constraint.js";
import { quote, refuseClash } from "../../validate.js";
import type { GenerateOptions } from "../options.js";
import { jsonOf, parseWith } from "../standard-schema.js";
import type { Shaping } from "./shaping.js";

/** An unset limit allows this many tokens, and as many again for each that the shortest output takes. */
const USUAL = { tokens: 256, times: 3 };

function sourceOf({ schema, pattern = "" }: GenerateOptions, source: string): Parameters<typeof grammarFor>[0] {
  if (schema === undefined) {
    const [text, flags] = typeof pattern === "string" ? [pattern, ""] : [pattern.source, pattern.flags];
    return { subject: "pattern", text, flags };
  }
  const text = jsonOf(schema);
  return { subject: "schema", text, source: text.includes('"x-from-source"') ? source : "" };
}

const constraintsInJson: Shaping["constraintsIn"] = (json, phrases) => {
  const { text, spans } = valuesIn(json);
  return constraintsIn(text, phrases).map((each) =>
    each.met ? { ...each, start: spans[each.start!]![0], end: spans[each.end! - 1]![1] } : each,
  );
};

/** `spaced` says that the model begins with a space, which is no part of the output. */
export function grammarShaping(
  options: GenerateOptions,
  source: string,
  model: GrammarModel,
  spaced: boolean,
): Shaping {
  const given = sourceOf(options, source);
  const grammar = grammarFor(given, model);
  const { matcher, entries } = grammar;
  const { schema } = options;
  const isJson = schema !== undefined;
  const [space] = model.vocabulary.prefixesOf(" ");
  const bare = matcher.start(entries.bare);
  // A word may also go on from a prompt, unless a space could then be either the model's or the pattern's.
  const mustSpace = isJson || (space && matcher.advance(bare, space.token) !== GRAMMAR.dead);
  const state = spaced && space ? matcher.start(mustSpace ? entries.spaced : entries.either) : bare;
  const start = (inner: ConstraintState, room: number) =>
    new ShapeState(grammar, { state, room, inner, reading: isJson ? UNREAD : undefined });

  return {
    isJson,
    words: grammar.words,
    around(inner, opening) {
      const opened = (within: ConstraintState) =>
        opening.reduce<ConstraintState>((at, token) => at.after(token), start(within, Infinity));
      if (opened(FREE).status === "broken") {
        refuseClash(
          `No output that fits \`${given.subject}\` begins with the \`prefix\` ${quote(options.prefix)}. Change it${isJson ? ", with one space after each colon and comma" : ""}.`,
        );
      }
      const least = opened(inner).completion?.()?.length;
      if (least === undefined) return undefined;
      return { least, usual: USUAL.tokens + USUAL.times * least, constraint: (room) => start(inner, room) };
    },
    textOf: (tokens) => model.vocabulary.spell(tokens).replace(spaced ? /^ / : /^/, ""),
    constraintsIn: isJson ? constraintsInJson : constraintsIn,
    cutShort({ hypothesis: { hurried, constraint }, finish, brokenOff }, limit) {
      const isOpen = finish === "length" && !constraint.closed;
      if (!(hurried || brokenOff || isOpen)) return undefined;
      const message = brokenOff
        ? "The output is valid, but the other controls blocked what the model wanted, so a value may be filler. Widen `beams`, or loosen them."
        : `The output is valid, but was closed early to fit its limit of ${limit} tokens, so its last values may be filler. Raise \`maxNewTokens\`.`;
      return { code: "SHAPE_CLOSED_EARLY", message };
    },
    parse: isJson ? (text) => parseWith(schema, text) : undefined,
  };
}
