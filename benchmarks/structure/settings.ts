// The settings that are tried, and the rule that chooses among them on validation documents.
import type { Unit } from "./documents.ts";
import { meanOf, measure } from "./figures.ts";
import type { Setup } from "./prepare.ts";
import type { Decoding, Planning, Runs, Settings } from "./runs.ts";

const plain = (decoding: Decoding): Settings => ({ unit: "sentence", decoding });
const plan = (mix: Planning["mix"], temperature: number): Settings => ({
  unit: "sentence",
  structure: { options: 8, keep: 1, mix },
  decoding: { temperature },
});

const PLAIN = [{ beams: 4, lengthPenalty: 2 }, { beams: 4, lengthPenalty: 4 }, { beams: 1 }].map(plain);
const PLANS = [
  ...[1, 0.7, 0.5].map((temperature) => plan("nucleus", temperature)),
  ...[1, 0.7].map((temperature) => plan("beam-nucleus", temperature)),
];

/** The share of the baseline's edits that a plan must remove to be chosen. */
const FEWER_EDITS = { sentence: 0.6, segment: 0.45 };

export interface Trial {
  readonly settings: Settings;
  readonly edits: number;
  readonly rougeL: number;
  readonly seconds: number;
}

export interface Choice {
  readonly tried: readonly Trial[];
  readonly plain: Settings;
  readonly plan: Settings;
}

export function nameOf({ decoding, structure }: Settings): string {
  const words = Object.entries({ ...structure, ...decoding }).map(([name, value]) => `${name} ${value}`);
  return [structure ? "plan" : "plain", ...words].join(", ");
}

export async function validate(runs: Runs, { documents }: Setup, all: readonly Settings[]): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (const settings of all) {
    const rows = measure(await runs.outputs(settings, documents.validation), settings.unit);
    const edits = Math.round(meanOf(rows, "edits") * rows.length);
    trials.push({ settings, edits, rougeL: meanOf(rows, "rougeL"), seconds: meanOf(rows, "seconds") });
  }
  return trials;
}

/** The highest ROUGE-L among those with at most `edits`, or else among those with the fewest. */
function best(trials: readonly Trial[], edits = Infinity): Trial {
  const most = Math.max(edits, Math.min(...trials.map((trial) => trial.edits)));
  return trials.filter((trial) => trial.edits <= most).reduce((a, b) => (b.rougeL > a.rougeL ? b : a));
}

export async function choose(runs: Runs, setup: Setup, unit: Unit = "sentence"): Promise<Choice> {
  const inUnit = (all: readonly Settings[]) => all.map((settings) => ({ ...settings, unit }));
  const plains = await validate(runs, setup, inUnit(PLAIN));
  const plans = await validate(runs, setup, inUnit(PLANS));
  const baseline = best(plains);
  const chosen = best(plans, (1 - FEWER_EDITS[unit]) * baseline.edits);
  return { tried: [...plains, ...plans], plain: baseline.settings, plan: chosen.settings };
}

const changed = (settings: Settings, change: Planning): Settings => ({
  ...settings,
  structure: { ...settings.structure, ...change },
});

/** With one draft these two are the same. They cost too much for the main rows, and are not among the choices. */
export const twoDraftsOf = (chosen: Choice): Settings[] =>
  (["all", "newest"] as const).map((guideOn) => changed(chosen.plan, { keep: 2, guideOn }));

/** The baseline comes first. Each other row changes one setting of it, or of the chosen plan. */
export function sweepOf(chosen: Choice): Settings[] {
  const mixes = ["beam-nucleus", "nucleus", "all", "beam-sampling"] as const;
  return [
    chosen.plain,
    ...[6, 8].map((beams) => plain({ ...chosen.plain.decoding, beams })),
    ...[4, 6].map((options) => changed(chosen.plan, { options })),
    chosen.plan,
    ...mixes.filter((mix) => mix !== chosen.plan.structure?.mix).map((mix) => changed(chosen.plan, { mix })),
  ];
}
