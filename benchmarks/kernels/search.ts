// Times the search's kernels beside their plain JavaScript twins, at the sizes of a real step.
//
//   npm run bench:kernels
import { allocateBanks, PhraseMatcher, packQueries, type Query, select, supportedIsas } from "@steerbeam/core-native";
import { allocateBanksTwin } from "../../packages/core-native/test/twins/banks.mjs";
import { describeTwin } from "../../packages/core-native/test/twins/phrase-matcher.mjs";
import { selectTwin } from "../../packages/core-native/test/twins/select.mjs";
import { describeMachine } from "../../tools/support/machine.ts";
import { markdownTable, type TableRow } from "../../tools/support/table.ts";
import { medianMicroseconds } from "./timing.ts";

/** The others' speed is against the first task's. */
interface Suite {
  readonly name: string;
  readonly tasks: Record<string, () => unknown>;
}

const VOCABULARY = 50_264;
/** In 0 to 1, the same on every run. */
const noise = (index: number) => Math.abs(Math.sin(index * 12.9898) * 43_758.5453) % 1;
// An exponential tail: as in a trained model, a few tokens hold most of the mass.
const logits = Float32Array.from({ length: VOCABULARY }, (_, token) => -2.5 * Math.log(noise(token + 1)));

function selecting(name: string, query: Query): Suite {
  const packed = packQueries([[0, query]]);
  const kernels = supportedIsas.map((isa) => [isa, () => select(logits, VOCABULARY, packed, isa)] as const);
  return { name, tasks: { twin: () => selectTwin(logits, query), ...Object.fromEntries(kernels) } };
}

function allocating(): Suite {
  const scores = Float64Array.from({ length: 120 }, (_, index) => -noise(index));
  const banks = Int32Array.from(scores, (_, index) => Math.floor(10 * noise(index + 500) ** 2));
  const tasks = {
    twin: () => allocateBanksTwin(scores, banks, 10, 13),
    native: () => allocateBanks(scores, banks, 10, 13),
  };
  return { name: "banks: 120 candidates, 10 banks", tasks };
}

function matching(): Suite {
  const groups = ["New York", "York Minster", "Zoë"].map((pattern) => ({ patterns: [pattern], need: 1 }));
  const tokens = "Zoë flew from New York to see the windows of York Minster last May.".repeat(4).match(/ ?\S+/g)!;
  const pieces = tokens.map((token) => Buffer.from(token));
  const matcher = new PhraseMatcher(groups);
  const native = () =>
    matcher.describe(pieces.reduce<number>((state, piece) => matcher.advance(state, piece), PhraseMatcher.atBoundary));
  return {
    name: `phrases: 3 over ${tokens.length} tokens`,
    tasks: { twin: () => describeTwin(groups, tokens.join("")), native },
  };
}

const sampling = { temperature: 1, topK: 0, topP: 0.9, keep: 1, seed: 1 };

const SUITES = [
  selecting("select: top 8 of 50,264, with bans", { count: 8, normalise: true, banned: [2, 740, 31_000] }),
  selecting("select: draw from top-p 0.9", { count: 1, sampling }),
  allocating(),
  matching(),
];

const rows: TableRow[] = [];
for (const { name, tasks } of SUITES) {
  const medians = await medianMicroseconds(tasks, { time: 300, iterations: 5, warmupTime: 50, warmupIterations: 2 });
  for (const [index, code] of Object.keys(tasks).entries()) {
    const speed = `${(medians[0]! / medians[index]!).toFixed(1)}×`;
    rows.push({ kernel: index === 0 ? name : "", code, "median µs": medians[index]!.toFixed(1), speed });
  }
}
console.log(`${describeMachine()}\n\n${markdownTable(rows)}`);
