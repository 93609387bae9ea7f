// Scores as JSON, and as a table.
import type { Interval } from "@steerbeam/metrics";
import { printable } from "../messages.js";
import { tableLines } from "../table.js";
import type { Figure } from "./catalog.js";
import type { Summary } from "./scoreboard.js";

type Scores = Pick<Summary, "values" | "signatures" | "warnings"> & Partial<Summary>;

export function scoresAsJson(head: object, { values, intervals, comparison, signatures, warnings }: Scores): string {
  return JSON.stringify({ ...head, ...values, intervals, comparison, signature: signatures.join("; "), warnings });
}

function cellsOf({ name, label, value, scale }: Figure, { intervals, comparison }: Summary): Record<string, string> {
  const shown = (number: number) => (Number.isNaN(number) ? "n/a" : (scale * number).toFixed(2));
  const range = ({ low, high }: Interval) => `${shown(low)} to ${shown(high)}`;
  const [interval, against] = [intervals?.[name], comparison?.[name]];
  return {
    metric: label,
    score: shown(value),
    ...(interval && { "95% interval": range(interval) }),
    ...(against && {
      baseline: shown(against.baseline),
      difference: `${against.difference > 0 ? "+" : ""}${shown(against.difference)}`,
      p: against.pValue < 0.001 ? "<0.001" : against.pValue.toFixed(3).replace("NaN", "n/a"),
    }),
  };
}

export function summaryAsTable(summary: Summary, failed: number): string {
  const body = summary.figures.map((figure) => cellsOf(figure, summary));
  const rows = [Object.keys(body[0]!), ...body.map(Object.values<string>)];
  const lines = tableLines(rows, 1).map((line, at) => `${line}  ${summary.figures[at - 1]?.detail ?? ""}`.trimEnd());
  const scored = `${summary.count} ${summary.count === 1 ? "row" : "rows"} scored${failed > 0 ? `, ${failed} failed` : ""}.`;
  return printable([...lines, "", scored, ...summary.signatures].join("\n"));
}
