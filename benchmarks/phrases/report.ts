// A task's scores as Markdown, beside the published ones.
import { markdownTable } from "../../tools/support/table.ts";
import type { Results } from "./replicate.ts";
import { type Estimate, type ExtractionScores, FIGURES, type Fulfilment } from "./scores.ts";
import type { Task } from "./tasks.ts";
import type { Search, SearchSettings } from "./types.ts";

const points = (share: number) => (100 * share).toFixed(2);
const roughPoints = (share: number) => (100 * share).toFixed(1);
const signedPoints = (share: number) => (share < 0 ? "" : "+") + points(share);
const ranged = ({ value, low, high }: Estimate, show = points) => `${show(value)} (${show(low)} to ${show(high)})`;
const describe = (settings: SearchSettings) =>
  Object.entries({ beams: "unset", ...settings })
    .map((entry) => entry.join(" "))
    .join(", ");

function analysis({ published }: Task, rows: number, gold: Fulfilment): string {
  const share = (name: "availability" | "fulfilment" | "fulfilmentOfAvailable") =>
    ranged({ value: gold[name], ...gold.intervals![name]! }, roughPoints);
  const { perRow, availability, fulfilment } = published.analysis;
  return markdownTable([
    {
      "gold phrases": "ours",
      "per row": (gold.total / rows).toFixed(2),
      "% available": share("availability"),
      "% fulfilled by the base": share("fulfilment"),
      "% of the available": share("fulfilmentOfAvailable"),
    },
    {
      "gold phrases": "published",
      "per row": perRow,
      "% available": availability,
      "% fulfilled by the base": fulfilment,
    },
  ]);
}

function extraction({ published }: Task, { extractor }: Results): string | undefined {
  if (!extractor?.trained || !extractor.entities) return undefined;
  const three = (value: number) => value.toFixed(3);
  const row = (name: string, { precision, recall, f1, f1OfAll }: ExtractionScores) => ({
    extractor: name,
    precision: three(precision.value),
    recall: three(recall.value),
    F1: ranged(f1, three),
    "F1 against all gold": three(f1OfAll.value),
  });
  const [precision, recall, F1] = published.extractor?.map(three) ?? [];
  return markdownTable([
    row(`trained, ${extractor.rows} rows`, extractor.trained),
    row("3 entities, untrained", extractor.entities),
    { extractor: "published", precision, recall, F1 },
  ]);
}

function comparison({ metrics: [main, ...others], published }: Task, { systems }: Results): string {
  return markdownTable(
    Object.entries(systems).map(([system, { scores, differences, gold }]) => ({
      system,
      [FIGURES[main].label]: ranged(scores[main]!),
      "change from the base": differences.base && ranged(differences.base, signedPoints),
      ...Object.fromEntries(others.map((name) => [FIGURES[name].label, ranged(scores[name]!, roughPoints)])),
      "% of gold": roughPoints(gold.fulfilment),
      published: published.systems[system]?.map((value) => value.toFixed(2)).join(" / "),
    })),
  );
}

function notes({ metrics: [main] }: Task, { settings, systems, gate, extractor }: Results): string {
  const lines = Object.entries(settings.chosen).map(([search, chosen]) => {
    const trials = settings.tried[search as Search] ?? [];
    const scores = trials.map((each) => `${describe(each.settings)}: ${points(each.score)}`).join("; ");
    return `Settings for ${search}: ${describe(chosen)}${scores && `. On the tuning rows, ${scores}`}.`;
  });
  if (extractor) {
    const { cutOff, validation } = extractor.report;
    lines.push(
      `The extractor's cut-off is ${JSON.stringify(cutOff)}, with a validation F1 of ${validation.f1.toFixed(3)}.`,
    );
  }
  if (gate) {
    const { withoutGate, withGate } = gate.validationLoss;
    lines.push(`The gate takes the validation loss from ${withoutGate.toFixed(4)} to ${withGate.toFixed(4)}.`);
  }
  if (systems.filter?.differences.strict) {
    lines.push(
      `${FIGURES[main].label} of filter minus strict: ${ranged(systems.filter.differences.strict, signedPoints)}.`,
    );
  }
  for (const [system, { extracted, warnings }] of Object.entries(systems)) {
    const facts = Object.entries(warnings).map(([code, rows]) => `${rows} rows warn of ${code}`);
    if (extracted) facts.unshift(`writes ${extracted.fulfilled} of ${extracted.total} extracted phrases`);
    if (facts.length > 0) lines.push(`${system}: ${facts.join("; ")}.`);
  }
  return lines.map((line) => `- ${line}`).join("\n");
}

export function reportOf(name: string, task: Task, results: Results): string {
  const { base } = results.systems;
  const tables = base
    ? [analysis(task, results.rows, base.gold), extraction(task, results), comparison(task, results)]
    : [];
  return [`## ${name}, ${results.rows} test rows`, ...tables, notes(task, results)].filter(Boolean).join("\n\n");
}
