// Figures as Markdown.
import { sum } from "./statistics.ts";

export type TableRow = Readonly<Record<string, string | number | undefined>>;

/** The first row's keys are the columns. */
export function markdownTable(rows: readonly TableRow[]): string {
  const columns = Object.keys(rows[0] ?? {});
  return [columns, columns.map(() => "---"), ...rows.map((row) => columns.map((name) => row[name] ?? ""))]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
}

export const percent = (share: number, digits = 1): string => `${(100 * share).toFixed(digits)}%`;

export const signed = (value: number, digits: number): string => (value > 0 ? "+" : "") + value.toFixed(digits);

/** The ratio of the sums of paired times, then the range of the pairs' own ratios. */
export function timeRatio(times: readonly number[], others: readonly number[], digits = 2, rangeDigits = 2): string {
  const ratios = times.map((time, index) => time / others[index]!);
  const range = [Math.min(...ratios), Math.max(...ratios)].map((ratio) => ratio.toFixed(rangeDigits));
  return `${(sum(times) / sum(others)).toFixed(digits)}× (${range.join(" to ")})`;
}
