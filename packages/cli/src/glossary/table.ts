// A glossary in rows: under a header of "source" and "target", of languages, or of nothing.
import { languageName, languageOf } from "@steerbeam/decoding/internal";
import { respeller } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { asText, listField } from "../io/fields.js";
import { readRows } from "../io/read.js";
import { isBlank } from "../io/row-text.js";
import { type Concept, refuse } from "./concepts.js";

const HEADER = ["source", "target"];
const FORM =
  'A glossary has a term and its target on each row, with no header, under "source" and "target", or under two ' +
  "languages' codes. It may also be TBX, or one JSON object from terms to targets.";

/** "de", "de-DE" or "German". Many words are the three-letter code of some language, so those do not count. */
function headerLanguage(cell: unknown): string | undefined {
  const text = String(cell ?? "")
    .trim()
    .toLowerCase()
    .replaceAll("_", "-");
  if (/^[a-z]{2}(-[a-z\d]{2,4})*$/.test(text)) return languageOf(text) && text;
  const letters = [..."abcdefghijklmnopqrstuvwxyz"];
  const codes = /^[a-z]{4,12}$/.test(text) ? letters.flatMap((a) => letters.map((b) => a + b)) : [];
  return languageOf(codes.find((code) => languageName(code).toLowerCase() === text));
}

/** From columns to their languages, if two or more of these names are languages and the first is. */
function languagesOf(names: Row): Map<string, string> | undefined {
  const all = Object.entries(names).map(([column, name]) => [column, headerLanguage(name)] as const);
  const languages = new Map(all.flatMap(([column, language]) => (language ? [[column, language] as const] : [])));
  const isDeepL = all.length === 4 && !all[0]![1];
  return new Set(languages.values()).size > 1 && !isDeepL ? languages : undefined;
}

const isLabel = (cell: unknown) => /^(source|src|term|target|tgt|translation)\b/i.test(String(cell));

export async function readTable(path: string, warn?: (message: string) => void): Promise<Concept[]> {
  const concepts: Concept[] = [];
  const respell = respeller(HEADER);
  let columns: Map<string, string> | undefined;
  let isFirst = true;
  const flags = /\.txt$/i.test(path) ? ({ inputFormat: "tsv" } as const) : {};
  for await (const entry of readRows(path, flags, { names: ["target"], asWritten: true, header: HEADER, warn })) {
    if ("error" in entry) throw entry.error;
    const row = respell(entry.row);
    const textsOf = (cell: unknown, list: boolean): string[] => {
      const texts =
        list && (typeof asText(cell) === "string" || Array.isArray(cell)) ? listField(cell, "target") : [asText(cell)];
      if (texts.length > 0 && texts.every((text) => typeof text === "string" && text.trim() !== "")) {
        return texts.map((text) => (text as string).trim());
      }
      return refuse(`${path} lacks a term or its target at ${entry.place}. ${FORM}`);
    };
    const addPair = (term: unknown, target: unknown, [from = "source", to = "target"]: (string | undefined)[] = []) =>
      concepts.push([
        { language: from, texts: textsOf(term, false) },
        { language: to, texts: textsOf(target, true) },
      ]);

    const isNumbered = "column1" in row;
    const isNamed = "source" in row && "target" in row;
    const isMapping = !isNamed && !isNumbered && /\.json$/i.test(path);
    if (isFirst && !isNamed && !isMapping) {
      isFirst = false;
      columns = languagesOf(isNumbered ? row : Object.fromEntries(Object.keys(row).map((name) => [name, name])));
      if (isNumbered && (columns || (isLabel(row.column1) && isLabel(row.column2)))) continue;
    }
    if (columns) {
      const filled = [...columns].map(([column, language]) => ({
        language,
        texts: isBlank(row[column]) ? [] : textsOf(row[column], true),
      }));
      concepts.push(filled);
    } else if (isMapping) for (const [term, target] of Object.entries(entry.row)) addPair(term, target);
    else if (isNumbered) {
      // DeepL's rows may name their two languages after the terms.
      const languages = [row.column3, row.column4].map(headerLanguage);
      addPair(row.column1, row.column2, languages.every(Boolean) ? languages : []);
    } else addPair(row.source, row.target);
  }
  return concepts;
}
