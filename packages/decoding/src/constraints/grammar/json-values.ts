// The strings and numbers of a JSON text, without its keys and punctuation. Phrases and facts are about those alone.

/** Where a reader of valid JSON stands. */
export interface Reading {
  /** The brackets that are open. */
  readonly open: string;
  readonly within: "nothing" | "key" | "string" | "number";
  readonly keyNext: boolean;
  /** An escape that has begun. */
  readonly escape: string;
}

export const UNREAD: Reading = { open: "", within: "nothing", keyNext: false, escape: "" };

/** Follows each value, so that no phrase runs from one into the next, and the next may begin with no space. */
export const SEPARATOR = "|(";

/** Takes bytes or characters alike, as JSON's syntax is ASCII. `values` is what the text adds to them. */
export function read(reading: Reading, text: string): { reading: Reading; values: string } {
  let { open, within, keyNext, escape: begun } = reading;
  let values = "";
  for (const character of text) {
    if (within === "number" && !/[\d.eE+-]/.test(character)) [within, values] = ["nothing", values + SEPARATOR];
    if (within === "nothing") {
      if (character === '"') within = keyNext ? "key" : "string";
      else if (/[\d-]/.test(character)) [within, values] = ["number", values + character];
      else if ("{[".includes(character)) open += character;
      else if ("}]".includes(character)) open = open.slice(0, -1);
      if (character !== " ") keyNext = "{,".includes(character) && open.endsWith("{");
      continue;
    }
    let written = character;
    if (begun !== "" || character === "\\") {
      begun += character;
      if (/^\\(u.{0,3})?$/.test(begun)) continue;
      [written, begun] = [JSON.parse(`"${begun}"`) as string, ""];
    } else if (character === '"') written = SEPARATOR;
    if (within !== "key") values += written;
    if (written === SEPARATOR) within = "nothing";
  }
  return { reading: { open, within, keyNext, escape: begun }, values };
}

/** The values of a whole text, and for each of their UTF-16 units, where in the text it starts and ends. */
export function valuesIn(json: string): { text: string; spans: [start: number, end: number][] } {
  const spans: [number, number][] = [];
  let [reading, text] = [UNREAD, ""];
  for (let at = 0; at < json.length; at++) {
    const next = read(reading, json[at]!);
    for (const _ of next.values.split("")) spans.push([at - reading.escape.length, at + 1]);
    [reading, text] = [next.reading, text + next.values];
  }
  return { text, spans };
}
