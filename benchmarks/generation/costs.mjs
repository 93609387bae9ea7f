// What Steerbeam's controls cost beside its own plain search, and how near a step is to the machine's limit. Each pair
// of timings is taken back to back on one article, and the ratio is that of the sums.
import { measureLimits } from "@steerbeam/core-native";
import { loadGenerator, loadGuide, phaseTimes } from "@steerbeam/decoding";
import { namesIn } from "../support/names.mjs";

const GUIDE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english";
const PHRASE_BEAMS = 10;
/** Enough that the probe, like a step, reads from memory and not from a cache. */
const PROBE_BYTES = 2 ** 28;

const sum = (values) => values.reduce((total, value) => total + value, 0);

async function profiled(name, options) {
  let events = [];
  const model = await loadGenerator(name, { ...options, onProfile: (event) => events.push(event) });
  async function time(source, request) {
    events = [];
    const start = performance.now();
    const { tokens } = await model.generate(source, request);
    const ms = performance.now() - start;
    const { encode, tokenize, detokenize } = phaseTimes(events);
    const steps = events.filter(({ kind }) => kind === "step");
    // With the search's own work between steps.
    const stepMs = (ms - encode - tokenize - detokenize) / steps.length;
    const stepBytes = sum(steps.map((step) => step.weightBytes + step.keyValueBytes)) / steps.length;
    return { ms, tokens, encode, stepMs, stepBytes };
  }
  await time("A first call, which is not counted.");
  return { time, dispose: () => model.dispose() };
}

async function ofLimits(model, alone, { source }, options, threads) {
  const probe = (count) => measureLimits(count, PROBE_BYTES, "int8").bytesPerSecond;
  const [one, oneRate] = [await alone.time(source, options), probe(1)];
  const [all, allRate] = [await model.time(source, options), probe(threads)];
  const readingMs = (rate) => (1000 * all.stepBytes) / rate;
  return {
    "a 4-row step, against reading its weights and K/V once": [all.stepMs, readingMs(allRate)],
    [`the encoder, 1 thread against ${threads}`]: [one.encode, all.encode],
    [`a step, 1 thread against ${threads}`]: [one.stepMs, all.stepMs],
    [`reading a step's bytes, 1 thread against ${threads}`]: [readingMs(oneRate), readingMs(allRate)],
  };
}

async function ofPhrases(model, { source, reference }, options) {
  const require = [...new Set([...namesIn(reference), ...namesIn(source)])].slice(0, 3);
  const plain = await model.time(source, { ...options, beams: PHRASE_BEAMS });
  const controlled = await model.time(source, { ...options, beams: PHRASE_BEAMS, require });
  return { [`a step with 3 phrases, against none, at ${PHRASE_BEAMS} beams`]: [controlled.stepMs, plain.stepMs] };
}

async function ofPlan(model, { source }, options, guide, sentences) {
  const plan = Array.from({ length: sentences }, (_, index) => (index % 2 ? "NEGATIVE" : "POSITIVE"));
  const structure = { plan, guide, options: 8, keep: 4 };
  const planned = await model.time(source, { maxSourceTokens: options.maxSourceTokens, structure });
  const plain = await model.time(source, { ...options, minNewTokens: planned.tokens, maxNewTokens: planned.tokens });
  return { [`a ${sentences}-sentence plan, against 4 beams to the same length`]: [planned.ms, plain.ms] };
}

export async function costRows({ model: name, options }, items, { threads, device }) {
  const model = await profiled(name, { threads, device });
  const alone = device === "cpu" ? await profiled(name, { threads: 1 }) : undefined;
  const guide = await loadGuide(GUIDE, { threads, device });
  const articles = [];
  for (const item of items) {
    console.error(`costs: input ${articles.length + 1} of ${items.length}`);
    articles.push({
      ...(alone && (await ofLimits(model, alone, item, options, threads))),
      ...(await ofPhrases(model, item, options)),
      ...(await ofPlan(model, item, options, guide, 3)),
      ...(await ofPlan(model, item, options, guide, 6)),
    });
  }
  await Promise.all([model.dispose(), alone?.dispose(), guide.dispose()]);
  return Object.keys(articles[0]).map((what) => {
    const pairs = articles.map((article) => article[what]);
    const [ms, against] = [0, 1].map((side) => sum(pairs.map((pair) => pair[side])) / pairs.length);
    const ratios = pairs.map(([a, b]) => a / b);
    const range = `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`;
    const rounded = (time) => time.toFixed(time < 100 ? 1 : 0);
    return {
      what,
      ms: rounded(ms),
      against: rounded(against),
      "ratio (range)": `${(ms / against).toFixed(2)}× (${range})`,
    };
  });
}
