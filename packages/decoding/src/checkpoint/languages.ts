// How a checkpoint is told to translate, and between which languages it can.
import { SteerbeamError } from "@steerbeam/core-native";
import { quote } from "../validate.js";
import { type LanguagePair, languagePair } from "./language-tokens.js";
import type { Checkpoint, JsonObject, Tokenizer } from "./types.js";

export interface Direction {
  readonly to: string;
  readonly from?: string;
}

export interface Translating {
  /** A token that must begin the source, whatever the prompt. */
  readonly marker?: string;
  /** What goes before the text, unless the caller has a prompt. */
  readonly prompt?: string;
  /** For a tokenizer that has a token for each language. */
  readonly languages?: LanguagePair;
  readonly chat?: boolean;
  readonly beams?: number;
}

/** Refuses a direction that the model does not have. */
export type Translator = (direction: Direction, hasPrompt: boolean) => Promise<Translating>;

/** "de", "deu" and "de_AT" give "de". `undefined` for what is no language's code. */
export function languageOf(code: unknown): string | undefined {
  if (typeof code !== "string") return undefined;
  try {
    const { language } = new Intl.Locale(code.replaceAll("_", "-"));
    return new Intl.DisplayNames("en", { type: "language", fallback: "none" }).of(language) && language;
  } catch {
    return undefined;
  }
}

export const languageName = (code: string): string =>
  new Intl.DisplayNames("en", { type: "language" }).of(code.replaceAll("_", "-"))!;

function refuse({ name }: Checkpoint, { from, to }: Direction, has: string): never {
  const direction = `${from ? `from ${languageName(from)} ` : ""}into ${languageName(to)}`;
  throw new SteerbeamError("UNSUPPORTED_LANGUAGE", `${name} does not translate ${direction}. ${has}`);
}

const isSame = (asked: string | undefined, own: unknown) =>
  asked === undefined || (languageOf(asked) ?? asked) === languageOf(own);

/** T5's config lists its tasks, each with a prefix. */
function byTask(checkpoint: Checkpoint, direction: Direction): Translating | undefined {
  const tasks = Object.entries(checkpoint.config.task_specific_params ?? {}).flatMap(([name, settings]) => {
    const [, from, to] = /^translation_(\w+?)_to_(\w+)$/.exec(name) ?? [];
    const { prefix, num_beams } = (settings ?? {}) as JsonObject;
    return from && typeof prefix === "string" ? [{ from, to, prefix, beams: Number(num_beams) || undefined }] : [];
  });
  if (tasks.length === 0) return undefined;
  const [task, other] = tasks.filter(({ from, to }) => isSame(direction.from, from) && isSame(direction.to, to));
  if (task && !other) return { prompt: task.prefix, beams: task.beams };
  const pairs = tasks.map(({ from, to }) => `${from} to ${to}`).join(", ");
  return refuse(checkpoint, direction, `It has ${pairs}. Choose one with \`from\` and \`to\`, or use another model.`);
}

/** A Marian model has one pair, or a token such as >>fra<< for each language that it writes. */
async function marian(checkpoint: Checkpoint, direction: Direction): Promise<Translating> {
  const own = ((await checkpoint.readJson("tokenizer_config.json")) ?? {}) as JsonObject;
  const codes = Object.keys((await checkpoint.readJson("vocab.json")) ?? {}).flatMap(
    (piece) => /^>>(.+)<<$/.exec(piece)?.[1] ?? [],
  );
  // A family, such as "ROMANCE" or "mul", does not say which languages it has.
  const fits = (asked: string | undefined, code: unknown) => languageOf(code)?.length !== 2 || isSame(asked, code);
  const code =
    codes.find((each) => each === direction.to.replaceAll("-", "_")) ??
    codes.filter((each) => isSame(direction.to, each)).sort((a, b) => a.length - b.length)[0];
  if (fits(direction.from, own.source_lang) && (codes.length > 0 ? code : fits(direction.to, own.target_lang))) {
    return { marker: code && `>>${code}<< ` };
  }
  const targets = codes.length > 0 ? quote(codes) : own.target_lang;
  return refuse(checkpoint, direction, `It has ${own.source_lang} to ${targets}. Use a model for that pair.`);
}

export function translatorOf(
  checkpoint: Checkpoint,
  { hasChatTemplate, languages }: Pick<Tokenizer, "hasChatTemplate" | "languages">,
): Translator {
  const known = new Map<string, Promise<Translating>>();
  const find = async (direction: Direction, hasPrompt: boolean): Promise<Translating> => {
    if (languages) return { languages: languagePair(checkpoint.name, languages, direction.from, direction.to) };
    if (checkpoint.config.model_type === "marian") return marian(checkpoint, direction);
    if (hasPrompt) return {};
    const task = byTask(checkpoint, direction);
    if (task) return task;
    if (!hasChatTemplate)
      refuse(checkpoint, direction, "It lists no languages. Use a translation or chat model, or give it a prompt.");
    const from = direction.from ? ` from ${languageName(direction.from)}` : "";
    const prompt = `Translate this text${from} into ${languageName(direction.to)}. Give only the translation.\n\n`;
    return { prompt, chat: true };
  };
  return (direction, hasPrompt) => {
    const key = `${direction.from} ${direction.to} ${hasPrompt}`;
    return known.get(key) ?? known.set(key, find(direction, hasPrompt)).get(key)!;
  };
}
