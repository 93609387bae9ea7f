// Which columns of a glossary hold what, by their names.
import { languageName, languageOf } from "@steerbeam/decoding/internal";

const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];
const SOURCE = /^((source|src)([ _-]?(term|text))?|term)$/;
const TARGET = /^(target|tgt|translation)([ _-]?(term|text))?$/;
/** Indonesian and Norwegian, but more often a row's number. */
const NUMBERING = /^(id|no)$/;

let byName: Map<string, string> | undefined;

const folded = (cell: unknown) =>
  String(cell ?? "")
    .trim()
    .toLowerCase();

/** "de", "de-DE", "Term [de]" or "German". Many words are the three-letter code of some language, so those do not count. */
export function languageIn(cell: unknown): string | undefined {
  const text = folded(cell)
    .replace(/^term \[(.+)\]$/, "$1")
    .replaceAll("_", "-");
  if (/^[a-z]{2}(-[a-z\d]{2,4})*$/.test(text)) return languageOf(text) && text;
  byName ??= new Map(
    LETTERS.flatMap((a) => LETTERS.flatMap((b) => languageOf(a + b) ?? [])).map((code) => [
      languageName(code).toLowerCase(),
      code,
    ]),
  );
  return byName.get(text);
}

/** By column: its language, or else "source" or "target". `undefined` if the names are no header. */
export function rolesOf(names: Readonly<Record<string, unknown>>): Map<string, string> | undefined {
  const all = Object.entries(names).map(([column, name]) => [column, folded(name)] as const);
  const [source, target] = [SOURCE, TARGET].map((pattern) => all.find(([, name]) => pattern.test(name))?.[0]);
  if (source && target)
    return new Map([
      [source, "source"],
      [target, "target"],
    ]);
  const named = all.filter(([, name]) => languageIn(name));
  const sure = named.filter(([, name]) => !NUMBERING.test(name));
  const languages = new Map((sure.length > 1 ? sure : named).map(([column, name]) => [column, languageIn(name)!]));
  return new Set(languages.values()).size > 1 ? languages : undefined;
}
