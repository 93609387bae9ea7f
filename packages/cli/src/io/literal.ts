// Reads a list or a dict from a cell, as JSON, Python or NumPy prints it. pandas saves such values in CSV and .xlsx so.
import { SteerbeamError } from "@steerbeam/metrics";
import { MAX_NESTING } from "./entry.js";

const STRING = /'[^'\\\n]*(?:\\.[^'\\\n]*)*'|"[^"\\\n]*(?:\\.[^"\\\n]*)*"/;
const NUMBER = /-?\d+\.?\d*(?:e[+-]?\d+)?/;
/** NumPy wraps nested values in calls, as in `array([…], dtype=object)` and `np.str_('a')`. */
const CALL = /(?:array|list|np\.\w+)\(/;
const DTYPE = /,\s*dtype=[^()]*/;
const PARTS = [STRING, NUMBER, CALL, DTYPE, /[A-Za-z]+|\.\.\.|\S/];
const TOKEN = new RegExp(PARTS.map(({ source }) => source).join("|"), "g");

const WORDS = new Map(Object.entries({ None: null, nan: null, NaN: null, True: true, False: false }));
const CLOSERS = new Map(Object.entries({ "[": "]", "(": ")", "{": "}" }));
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", "\\": "\\", "'": "'", '"': '"' };

const unquote = (token: string) =>
  token
    .slice(1, -1)
    .replace(/\\(x[\da-f]{2}|u[\da-f]{4}|U[\da-f]{8}|.)/g, (found, code: string) =>
      code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? found),
    );

function parsePython(text: string): unknown {
  const tokens = text.matchAll(TOKEN);
  const next = (): string => tokens.next().value?.[0] ?? "";

  function members(closer: string, depth: number): unknown[] {
    const values = [];
    // NumPy puts no commas between members.
    for (let token = next(); token !== closer; token = next()) {
      if (!token.startsWith(",") && !(closer === "}" && token === ":")) values.push(value(token, depth + 1));
    }
    return values;
  }

  function value(token: string, depth: number): unknown {
    if (depth > MAX_NESTING) throw new SyntaxError("It is nested too deeply.");
    if (/^['"]./s.test(token)) return unquote(token);
    if (/^-?\d/.test(token)) return /^-?\d{16,}$/.test(token) ? token : Number(token);
    if (WORDS.has(token)) return WORDS.get(token);
    if (/^\w.*\($/.test(token)) return members(")", depth)[0];
    if (token === "..." && /['"]\s+\.\.\.\s+['"]/.test(text)) {
      const message = 'A list was cut short with "..." when NumPy printed it. Save it with .tolist(), or as Parquet.';
      throw new SteerbeamError("INVALID_ROW", message);
    }
    const closer = CLOSERS.get(token);
    if (!closer) throw new SyntaxError(`Unexpected ${token || "end"}.`);
    const list = members(closer, depth);
    return token === "{" ? Object.fromEntries(list.flatMap((key, at) => (at % 2 ? [] : [[key, list[at + 1]]]))) : list;
  }

  const whole = value(next(), 0);
  if (next() !== "") throw new SyntaxError("Text follows the value.");
  return whole;
}

/** Gives `undefined` for any other text. A tuple is a list. Nothing is evaluated. */
export function parseLiteral(text: string): unknown {
  if (!/^\s*[[({]/.test(text)) return undefined;
  for (const parse of [JSON.parse, parsePython]) {
    try {
      return parse(text);
    } catch (error) {
      if (error instanceof SteerbeamError) throw error;
    }
  }
  return undefined;
}

/** The list that a cell holds, if it holds one. Parentheses need a comma, as a tuple does: `('Yes')` is prose. */
export function listIn(cell: string): unknown[] | undefined {
  const value = /^\s*(\[|\(\s*['"].*['"]\s*,)/s.test(cell) ? parseLiteral(cell) : undefined;
  return Array.isArray(value) ? value : undefined;
}
