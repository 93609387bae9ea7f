// From a language's ordinary code to a multilingual model's token for it.
import { SteerbeamError } from "@steerbeam/core-native";
import { quote } from "../validate.js";
import type { LanguageTokens } from "./types.js";

/** Codes of these models that Unicode's tables do not tie to the usual code of the language. */
const USUAL_CODES = new Map(Object.entries({ ns: "nso", no: "nb", pbt: "ps", quy: "qu", fuv: "ff" }));

/** Whether this could be a model's own code, though it is none that `Intl` can name. */
export const isModelCode = (code: unknown): boolean =>
  typeof code === "string" && (USUAL_CODES.has(code) || /^[a-z]{3}_[A-Z][a-z]{3}$/.test(code));

function parse(code: string) {
  const [first = "", ...rest] = code.toLowerCase().split(/[-_]/);
  const locale = new Intl.Locale([USUAL_CODES.get(first) ?? first, ...rest].join("-"));
  const { script, region } = locale.maximize();
  const hasUsualScript = script === new Intl.Locale(locale.language).maximize().script;
  return { code, first, language: locale.language, script, region, hasUsualScript, namesScript: !!locale.script };
}

/** A source is read in any script, unless the model's code names one. A target must be in the script that was asked for. */
function tokenFor(model: string, { ids }: LanguageTokens, option: "from" | "to", code: string): number {
  if (ids.has(code)) return ids.get(code)!;
  const asked = parse(code);
  // `tw` and `ak` are one language to Unicode, and NLLB has both twi_Latn and aka_Latn.
  const fit = (own: typeof asked) =>
    4 * Number(own.script === asked.script) +
    2 * Number(own.region === asked.region) +
    Number(own.first.startsWith(asked.first));
  const [best] = Array.from(ids.keys(), parse)
    .filter(({ language }) => language === asked.language)
    .sort((a, b) => fit(b) - fit(a));
  if (best && (best.script === asked.script || asked.hasUsualScript || (option === "from" && !best.namesScript))) {
    return ids.get(best.code)!;
  }
  const has = best
    ? `It has that language only in another script, as ${best.code}. Set \`${option}\` to that`
    : `It has ${[...ids.keys()].sort().join(", ")}. Set \`${option}\` to one of those`;
  throw new SteerbeamError(
    "UNSUPPORTED_LANGUAGE",
    `${model} does not translate ${option === "to" ? "into" : "from"} ${quote(code)}. ${has}, or use another model.`,
  );
}

export interface LanguagePair {
  readonly source: number;
  readonly target: number;
}

export function languagePair(
  model: string,
  languages: LanguageTokens,
  from: string | undefined,
  to: string,
): LanguagePair {
  const target = tokenFor(model, languages, "to", to);
  const source = from === undefined ? languages.source : tokenFor(model, languages, "from", from);
  if (source !== undefined) return { source, target };
  throw new SteerbeamError(
    "INVALID_OPTION",
    `${model} must be told the source's language. Set \`from\` to its code, such as en.`,
  );
}
