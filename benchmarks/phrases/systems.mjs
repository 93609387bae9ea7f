// The systems that are compared, how each decodes a row, and the choice of their settings.
import { join } from "node:path";
import { loadCopyGate, loadGenerator } from "@steerbeam/decoding";
import { memo } from "./memo.mjs";
import { scoreOf } from "./scores.mjs";
import { gateFile } from "./training.mjs";

/**
 * `search` names the settings that it takes, and `phrases` the example's field that it requires. The ones with copying
 * take the settings of their plain twins.
 */
export const SYSTEMS = {
  base: { search: "base" },
  "oracle, all": { search: "strict", phrases: "gold" },
  "oracle, available": { search: "strict", phrases: "available" },
  strict: { search: "strict", phrases: "extracted" },
  filter: { search: "filter", phrases: "extracted" },
  // A control: what the filter's beam gives with no phrases.
  "filter, no phrases": { search: "filter" },
  copy: { search: "base", copy: true },
  "copy + strict": { search: "strict", phrases: "extracted", copy: true },
  "copy + filter": { search: "filter", phrases: "extracted", copy: true },
};

/** With no phrases, every system is a plain search, and makes the same request as one. */
function requestOf(task, example, { search, phrases: field, copy }, { beams, ...filter }) {
  const phrases = example[field]?.slice(0, task.maxPhrases) ?? [];
  const enforcing = phrases.length > 0 && { phrases, ...(search === "filter" && { enforce: "filter", ...filter }) };
  return { prompt: example.prompt, ...task.options, beams, ...enforcing, ...(copy && { copy }) };
}

export function decoderFor(task, model, { folder, threads }) {
  let gate;
  const calls = memo(
    join(folder, "outputs.jsonl"),
    () => loadGenerator(model, { threads }),
    async (generator, { prompt, phrases, copy, ...options }) => {
      if (copy) gate ??= loadCopyGate(gateFile(folder));
      // As extracted phrases, so that one that the vocabulary cannot write is dropped and its row is kept.
      const requiring = phrases && { extract: () => phrases, ignoreCase: true };
      const { text, warnings } = await generator.generate(prompt, {
        ...options,
        ...requiring,
        ...(copy && { copy: await gate }),
      });
      return { text, warnings: warnings.map(({ code }) => code) };
    },
  );
  return {
    async decode(name, examples, system, settings) {
      const requests = examples.map((example) => requestOf(task, example, system, settings));
      const results = await calls.map(`${name} ${JSON.stringify(settings)}`, requests);
      return examples.map((example, index) => ({ ...example, ...results[index] }));
    },
    close: calls.close,
  };
}

/** Gives the best settings of a search, and the score of each that was tried. Of equals, the first listed wins. */
export async function tune(task, decoder, examples, search) {
  const choices = task.choices[search];
  if (choices.length === 1) return { chosen: choices[0], tried: [] };
  const tried = [];
  for (const settings of choices) {
    const outputs = await decoder.decode(`tuning ${search}`, examples, SYSTEMS[search], settings);
    tried.push({ settings, score: (await scoreOf(task.metrics[0], outputs)).value });
  }
  return { chosen: tried.reduce((best, next) => (next.score > best.score ? next : best)).settings, tried };
}
