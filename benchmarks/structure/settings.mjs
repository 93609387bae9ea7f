// The settings that are tried, and the rule that chooses among them on validation documents.
import { mean, measure } from "./figures.mjs";

/** Documents in each part but the validation and the two main ones, which have all. */
export const SIZES = { stock: 30, decisions: 20, sweep: 30 };

const plain = (decoding) => ({ unit: "sentence", decoding });
const plan = ({ temperature, ...structure }) => ({
  unit: "sentence",
  structure: { options: 8, keep: 1, ...structure },
  decoding: { temperature },
});

const PLAIN = [{ beams: 4, lengthPenalty: 2 }, { beams: 4, lengthPenalty: 4 }, { beams: 1 }].map(plain);
const PLANS = [
  { mix: "nucleus", temperature: 1 },
  { mix: "nucleus", temperature: 0.7 },
  { mix: "nucleus", temperature: 0.5 },
  { mix: "beam-nucleus", temperature: 1 },
  { mix: "beam-nucleus", temperature: 0.7 },
].map(plan);
export const STOCK_PLAN = { options: 6, keep: 1, mix: "nucleus" };

/** The share of the baseline's edits that a plan must remove to be chosen. */
const FEWER_EDITS = { sentence: 0.6, segment: 0.45 };

export function nameOf({ decoding, structure }) {
  const words = Object.entries({ ...structure, ...decoding }).map(([name, value]) => `${name} ${value}`);
  return [structure ? "plan" : "plain", ...words].join(", ");
}

export async function validate(runs, { documents }, all) {
  const trials = [];
  for (const settings of all) {
    const rows = measure(await runs.outputs(settings, documents.validation), settings.unit);
    const [edits, rougeL, seconds] = ["edits", "rougeL", "seconds"].map((name) => mean(rows, name));
    trials.push({ settings, edits: Math.round(edits * rows.length), rougeL, seconds });
  }
  return trials;
}

/** The highest ROUGE-L among those with at most `edits`, or else among those with the fewest. */
function best(trials, edits = Infinity) {
  const most = Math.max(edits, Math.min(...trials.map((trial) => trial.edits)));
  return trials.filter((trial) => trial.edits <= most).reduce((a, b) => (b.rougeL > a.rougeL ? b : a));
}

export async function choose(runs, setup, unit = "sentence") {
  const tried = (all) =>
    validate(
      runs,
      setup,
      all.map((settings) => ({ ...settings, unit })),
    );
  const [plains, plans] = [await tried(PLAIN), await tried(PLANS)];
  const baseline = best(plains);
  const chosen = best(plans, (1 - FEWER_EDITS[unit]) * baseline.edits);
  return { tried: [...plains, ...plans], plain: baseline.settings, plan: chosen.settings };
}

const changed = (settings, change) => ({ ...settings, structure: { ...settings.structure, ...change } });

/** With one draft these two are the same. They cost too much for the main rows, and are not among the choices. */
export const twoDraftsOf = (chosen) => ["all", "newest"].map((guideOn) => changed(chosen.plan, { keep: 2, guideOn }));

/** The baseline first. Each other row changes one thing in it, or in the chosen plan. */
export function sweepOf(chosen) {
  const mixes = ["beam-nucleus", "nucleus", "all", "beam-sampling"].filter((mix) => mix !== chosen.plan.structure.mix);
  return [
    chosen.plain,
    ...[6, 8].map((beams) => plain({ ...chosen.plain.decoding, beams })),
    ...[4, 6].map((options) => changed(chosen.plan, { options })),
    chosen.plan,
    ...mixes.map((mix) => changed(chosen.plan, { mix })),
  ];
}
