import { printable } from "../messages.js";
import type { Section } from "./sections.js";

function linesOf({ title, head, rows, notes = [] }: Section): string[] {
  const table = head ? [head, ...rows] : rows;
  const widths = table[0]!.map((_, column) => Math.max(...table.map((row) => row[column]!.length)));
  const pad = (cell: string, column: number) =>
    head && column > 0 ? cell.padStart(widths[column]!) : cell.padEnd(widths[column]!);
  return [title, ...[...table.map((row) => row.map(pad).join("  ")), ...notes].map((line) => `  ${line}`.trimEnd())];
}

export function asText(sections: readonly Section[]): string {
  return printable(sections.map((section) => linesOf(section).join("\n")).join("\n\n"));
}
