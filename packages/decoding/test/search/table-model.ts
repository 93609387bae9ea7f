// A model that is a function from tokens to logits, behind the engine's interface. It keeps each slot's tokens where a
// real engine keeps K/V, so a wrong slot gives a wrong answer here too.
import { SHELVES, select } from "@steerbeam/core-native";
import { readDefaults } from "../../src/checkpoint/defaults.js";
import { Vocabulary } from "../../src/constraints/vocabulary.js";
import { EngineGenerator } from "../../src/generation/generator.js";
import { ROW } from "../../src/runtime/engine.js";
import { NamedCheckers } from "../../src/scorers/support/checker.js";
import { deriveSeed } from "../../src/search/seed.js";

export const EOS = 0;

function tokenizerOf(pieces) {
  const bytes = pieces.map((piece) => Buffer.from(piece));
  const encodeTarget = async (text) => {
    const ids = [];
    for (let rest = text; rest; ) {
      const [longest] = pieces.filter((piece) => piece && rest.startsWith(piece)).sort((a, b) => b.length - a.length);
      ids.push(longest ? pieces.indexOf(longest) : EOS);
      rest = rest.slice(longest?.length ?? 1);
    }
    return Int32Array.from(ids);
  };
  return {
    tokenBytes: {
      bytes: Buffer.concat(bytes),
      offsets: Int32Array.from([...bytes, null], (_, count) => Buffer.concat(bytes.slice(0, count)).length),
    },
    encodeTarget,
    tidy: (text) => text,
    encode: async (text) => ({ ids: Int32Array.from(Buffer.from(text)), dropped: 0 }),
    decode: async (ids) => ids.map((id) => pieces[id]).join(""),
  };
}

/** Logits that look random, and depend on the source and on every token so far. */
export const scrambled =
  (size, spread = 6) =>
  (tokens, source) =>
    Array.from({ length: size }, (_, token) => (spread * deriveSeed(token, [...source, ...tokens])) / 2 ** 53);

/** Answers packed queries as the addon's models do: some put a row on a shelf, and some ask about a shelved row. */
function answer(rows, shelves, queries, size) {
  const logits = [...rows];
  const shelved = new Map();
  const asked = [];
  for (let at = 0, masks = 0; at < queries.length; ) {
    const [start, row, shelf] = [at, queries[at++], queries[at++]];
    if (shelf > 0) {
      shelved.set(shelf - 1, rows[row]);
      continue;
    }
    at += 11;
    for (const width of [1, 1, 2, 1]) at += 1 + width * queries[at];
    if (queries[at++] > masks) [masks, at] = [masks + 1, at + 1 + queries[at]];
    asked.push([row < 0 ? logits.push(shelves[-1 - row]) - 1 : row, ...queries.subarray(start + 1, at)]);
  }
  const answers = select(Float32Array.from(logits.flat()), size, Float64Array.from(asked.flat()));
  for (const [shelf, row] of shelved) shelves[shelf] = row;
  return Float64Array.from([...answers, ...Array(4 * shelved.size).fill(0)]);
}

/** `words` are the tokens after the end-of-text token. `logits(tokens, source)` scores what may follow. */
export function tableModel(words, logits = scrambled(words.length + 1), config = {}) {
  const pieces = ["", ...words];
  const trees = new Map();
  const shelves = Array(SHELVES);
  /** `calls` has a source's length for each opening, and those of its rows' sources for each step. */
  const stats = { calls: [], steps: 0, rows: 0, mostSlots: 0, mostTrees: 0 };
  const engine = {
    shape: { kind: "encoder-decoder", vocabularySize: pieces.length, maxSourceTokens: 1000, maxPositions: 1000 },
    async open(tree, source) {
      stats.calls.push(source.length);
      trees.set(tree, { source: [...source], slots: [] });
      stats.mostTrees = Math.max(stats.mostTrees, trees.size);
    },
    async step({ rows, outputs, queries }) {
      const states = [];
      for (let at = 0; at < rows.length; at += ROW.width) {
        const { source, slots } = trees.get(rows[at + ROW.tree]);
        const parent = rows[at + ROW.parent];
        slots[rows[at + ROW.slot]] = parent < 0 ? [] : [...slots[parent], rows[at + ROW.token]];
        states.push([slots[rows[at + ROW.slot]], source]);
        stats.mostSlots = Math.max(stats.mostSlots, slots.length);
      }
      stats.steps++;
      stats.calls.push(states.map(([, source]) => source.length));
      stats.rows += states.length;
      const scored = [...outputs].map((row) => logits(...states[row]));
      return answer(scored, shelves, queries, pieces.length);
    },
    close: (tree) => void trees.delete(tree),
    async dispose() {},
  };
  const tokenizer = tokenizerOf(pieces);
  const checkpoint = { name: "table", config: { decoder_start_token_id: EOS, eos_token_id: EOS, ...config } };
  const facts = {
    shape: engine.shape,
    defaults: readDefaults(checkpoint, engine.shape),
    tokenizer,
    vocabulary: new Vocabulary(tokenizer.tokenBytes),
    checkers: new NamedCheckers({}),
    memory: { bytes: 4096e6, tokenBytes: 0, rowBytes: 4 * pieces.length },
  };

  /** The log-probability of tokens, from scratch. */
  const score = (tokens, source) =>
    tokens.reduce((sum, token, at) => {
      const row = logits(tokens.slice(0, at), [...Buffer.from(source)]);
      return sum + row[token] - Math.log(row.reduce((total, logit) => total + Math.exp(logit), 0));
    }, 0);
  return { model: new EngineGenerator(engine, facts), facts, engine, score, stats, trees, pieces };
}

/** A model that writes the given texts, the earlier ones more readily, and strays from them only under force. */
export function scriptedModel(scripts, extraWords = []) {
  const words = [...new Set([...scripts.flat(), ...extraWords])];
  const paths = scripts.map((script) => [...script.map((word) => words.indexOf(word) + 1), EOS]);
  return tableModel(words, (tokens) => {
    const row = Array(words.length + 1).fill(-30);
    for (const [rank, path] of paths.entries()) {
      const next = path[tokens.length];
      if (next !== undefined && tokens.every((token, at) => token === path[at]))
        row[next] = Math.max(row[next], -rank / 2);
    }
    return row;
  });
}

/** A whole-word search that shares no code with the product's. */
export const occurrences = (text, phrase) =>
  text
    .replace(/ +/g, " ")
    .match(new RegExp(`(?<![\\p{L}\\p{N}])${phrase.replace(/[.+*?]/g, "\\$&")}(?![\\p{L}\\p{N}])`, "gu"))?.length ?? 0;
