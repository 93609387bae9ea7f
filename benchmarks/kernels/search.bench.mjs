// The search kernels beside their twins, at the sizes of a real step.
import { allocateBanks, PhraseMatcher, packQueries, select, supportedIsas } from "@steerbeam/core-native";
import { allocateBanksTwin } from "../../packages/core-native/test/twins/banks.mjs";
import { describeTwin } from "../../packages/core-native/test/twins/phrase-matcher.mjs";
import { selectTwin } from "../../packages/core-native/test/twins/select.mjs";

const VOCABULARY = 50_264;
/** In 0 to 1, the same on every run. */
const noise = (index) => Math.abs(Math.sin(index * 12.9898) * 43_758.5453) % 1;
// An exponential tail: as in a trained model, a few tokens hold most of the mass.
const logits = Float32Array.from({ length: VOCABULARY }, (_, token) => -2.5 * Math.log(noise(token + 1)));

function selecting(name, query) {
  const packed = packQueries([[0, query]]);
  const kernels = supportedIsas.map((isa) => [isa, () => select(logits, VOCABULARY, packed, isa)]);
  return { name, tasks: { twin: () => selectTwin(logits, query), ...Object.fromEntries(kernels) } };
}

function allocating() {
  const scores = Float64Array.from({ length: 120 }, (_, index) => -noise(index));
  const banks = Int32Array.from(scores, (_, index) => Math.floor(10 * noise(index + 500) ** 2));
  const tasks = {
    twin: () => allocateBanksTwin(scores, banks, 10, 13),
    native: () => allocateBanks(scores, banks, 10, 13),
  };
  return { name: "banks: 120 candidates, 10 banks", tasks };
}

function matching() {
  const groups = ["New York", "York Minster", "Zoë"].map((pattern) => ({ patterns: [pattern], need: 1 }));
  const tokens = "Zoë flew from New York to see the windows of York Minster last May.".repeat(4).match(/ ?\S+/g);
  const pieces = tokens.map((token) => Buffer.from(token));
  const matcher = new PhraseMatcher(groups);
  const native = () =>
    matcher.describe(pieces.reduce((state, piece) => matcher.advance(state, piece), PhraseMatcher.atBoundary));
  return {
    name: `phrases: 3 over ${tokens.length} tokens`,
    tasks: { twin: () => describeTwin(groups, tokens.join("")), native },
  };
}

const sampling = { temperature: 1, topK: 0, topP: 0.9, keep: 1, seed: 1 };

export default [
  selecting("select: top 8 of 50,264, with bans", { count: 8, normalise: true, banned: [2, 740, 31_000] }),
  selecting("select: draw from top-p 0.9", { count: 1, sampling }),
  allocating(),
  matching(),
];
