// A glossary in rows: under a header of "source" and "target", of languages, or of nothing.
import { respeller } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { asText, listField } from "../io/fields.js";
import { readRows } from "../io/read.js";
import { isBlank } from "../io/row-text.js";
import { languageIn, rolesOf } from "./columns.js";
import { type Concept, refuse, type Termbase, UNNAMED } from "./concepts.js";

const FORM =
  'A glossary has a term and its target on each row, with no header, under "source" and "target", or under two ' +
  "languages' codes. It may also be TBX, or one JSON object from terms to targets.";

interface Placed {
  readonly row: Row;
  readonly place: string;
}

async function rowsOf(path: string, warn?: (message: string) => void): Promise<Placed[]> {
  const rows: Placed[] = [];
  for await (const entry of readRows(path, {}, { names: ["target"], asWritten: true, header: UNNAMED, warn })) {
    if ("error" in entry) throw entry.error;
    // A file that is not known for a table, by its name or its header, comes as lines.
    const { text, ...others } = entry.row;
    const isLine = typeof text === "string" && Object.keys(others).length === 0 && !/\.json$/i.test(path);
    const cells = isLine ? text.split("\t").map((cell, at) => [`column${at + 1}`, cell]) : undefined;
    if (!isLine || text.trim() !== "")
      rows.push({ row: cells ? Object.fromEntries(cells) : entry.row, place: entry.place });
  }
  return rows;
}

/** A term, its target, and perhaps their two languages, as DeepL takes them. */
function isBare({ column1: _, column2: __, column3, column4, ...others }: Row): boolean {
  const hasLanguages = languageIn(column3) && languageIn(column4);
  return Object.values(others).every(isBlank) && Boolean(hasLanguages || (isBlank(column3) && isBlank(column4)));
}

export async function readTable(path: string, warn?: (message: string) => void): Promise<Termbase> {
  const textsOf = (cell: unknown, isList: boolean, place: string): string[] => {
    const texts =
      isList && (typeof asText(cell) === "string" || Array.isArray(cell)) ? listField(cell, "target") : [asText(cell)];
    if (texts.length > 0 && texts.every((text) => typeof text === "string" && text.trim() !== "")) {
      return texts.map((text) => (text as string).trim());
    }
    return refuse(`${path} lacks a term or its target at ${place}. ${FORM}`);
  };
  const pair = (term: unknown, target: unknown, place: string, codes: unknown[] = []): Concept => {
    const [from, to] = codes.map(languageIn);
    return [
      { language: (to && from) || UNNAMED[0], texts: textsOf(term, false, place) },
      { language: (from && to) || UNNAMED[1], texts: textsOf(target, true, place) },
    ];
  };
  const underHeader = (roles: ReadonlyMap<string, string>, { row, place }: Placed): Concept => {
    const [source, target] = roles.keys();
    if (roles.get(source!) === UNNAMED[0]) return pair(row[source!], row[target!], place);
    return Array.from(roles, ([column, language]) => ({
      language,
      texts: isBlank(row[column]) ? [] : textsOf(row[column], true, place),
    }));
  };

  const all = await rowsOf(path, warn);
  const [first, ...rest] = all;
  if (!first) return { concepts: [] };
  const respell = respeller([...UNNAMED, "source_lang", "target_lang"]);
  const isNamed = (row: Row) => UNNAMED.every((name) => name in respell(row));
  if ("column1" in first.row && !isNamed(first.row)) {
    const namesLanguages = "column3" in first.row && all.every(({ row }) => isBare(row));
    const roles = namesLanguages ? undefined : rolesOf(first.row);
    if (roles) return { concepts: rest.map((each) => underHeader(roles, each)) };
    const odd = all.find(({ row }) => !isBare(row));
    if (odd)
      refuse(
        `${path} has more than two columns at ${odd.place}, and no header that says which hold the terms. ${FORM}`,
      );
    return { concepts: all.map(({ row, place }) => pair(row.column1, row.column2, place, [row.column3, row.column4])) };
  }
  const isJson = /\.json$/i.test(path);
  const roles =
    isJson && rest.length === 0
      ? undefined
      : rolesOf(Object.fromEntries(Object.keys(first.row).map((name) => [name, name])));
  const concepts = all.flatMap(({ row, place }) => {
    const { source, target, source_lang, target_lang } = respell(row);
    if (isNamed(row)) return [pair(source, target, place, [source_lang, target_lang])];
    if (roles) return [underHeader(roles, { row, place })];
    return isJson ? Object.entries(row).map(([term, each]) => pair(term, each, place)) : [pair(source, target, place)];
  });
  return { concepts };
}
