// The settings that are tried, and the choice of a baseline on validation documents.
import type { Unit } from "./documents.ts";
import { meanOf, measure } from "./figures.ts";
import type { Setup } from "./prepare.ts";
import type { Decoding, Planning, Runs, Settings } from "./runs.ts";

const plain = (decoding: Decoding): Settings => ({ unit: "sentence", decoding });
const plan = (structure: Planning, decoding: Decoding = {}): Settings => ({ unit: "sentence", structure, decoding });

const PLAIN = [{ beams: 4, lengthPenalty: 2 }, { beams: 4, lengthPenalty: 4 }, { beams: 1 }].map(plain);
const DEFAULTS = plan({});

/** Each changes one of the defaults. */
export const VARIED = [
  DEFAULTS,
  plan({ keep: 2 }),
  plan({ keep: 1 }),
  plan({}, { temperature: 0.7 }),
  plan({ guideOn: "newest" }),
];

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

/** The baseline is the plain search with the highest ROUGE-L. The plan has the defaults. */
export async function choose(runs: Runs, setup: Setup, unit: Unit = "sentence"): Promise<Choice> {
  const tried = await validate(
    runs,
    setup,
    PLAIN.map((settings) => ({ ...settings, unit })),
  );
  const best = tried.reduce((a, b) => (b.rougeL > a.rougeL ? b : a));
  return { tried, plain: best.settings, plan: { ...DEFAULTS, unit } };
}

/** The baseline comes first. Each other row changes one setting of it, or of the defaults. */
export function sweepOf(chosen: Choice): Settings[] {
  return [
    chosen.plain,
    ...[6, 8].map((beams) => plain({ ...chosen.plain.decoding, beams })),
    ...[4, 6].map((options) => plan({ options })),
    chosen.plan,
    ...(["nucleus", "all", "beam-sampling"] as const).map((mix) => plan({ mix })),
  ];
}
