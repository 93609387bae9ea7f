/** Rows with the same keys, as a Markdown table. */
export function markdownTable(rows) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  const columns = Object.keys(rows[0]);
  return [columns, columns.map(() => "---"), ...rows.map((row) => columns.map((name) => row[name] ?? ""))]
    .map(line)
    .join("\n");
}
