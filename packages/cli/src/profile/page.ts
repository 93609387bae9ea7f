// One HTML file that holds everything. Every text is escaped, and none goes into a script.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { escaped } from "../explain/html.js";
import { type Chart, chartsFor } from "./charts.js";
import type { Profile } from "./saved.js";
import type { Section } from "./sections.js";

const STYLE = `
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; background: #fff; max-width: 1180px; margin: 2rem auto;
  padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin: 0; grid-column: 1 / -1 }
section { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 460px), 1fr)); gap: 1rem 2.5rem;
  border-top: 1px solid #d8dde6; padding: 1.25rem 0 }
section > div { overflow-x: auto }
#run > div, #sweep > div, #comparison > div { grid-column: 1 / -1 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem 1.25rem .15rem 0; text-align: left; vertical-align: top }
th, figcaption { font-weight: normal; color: #566074 }
th { white-space: nowrap }
td { overflow-wrap: anywhere }
thead + tbody td, thead th + th { text-align: right; white-space: nowrap }
figure { margin: 0; min-width: 0 }
figure div { position: relative; height: 280px }`;

const DRAW = `for (const canvas of document.querySelectorAll("canvas")) {
  new Chart(canvas, JSON.parse(canvas.dataset.chart));
}`;

const each = (tag: string, texts: readonly string[]): string =>
  texts.map((text) => `<${tag}>${escaped(text)}</${tag}>`).join("");

function tableOf({ head, rows }: Section): string {
  const body = rows.map((row) => `<tr>${each("th", row.slice(0, 1))}${each("td", row.slice(1))}</tr>`);
  return `<table>${head ? `<thead><tr>${each("th", head)}</tr></thead>` : ""}<tbody>${body.join("\n")}</tbody></table>`;
}

function figureOf({ caption, config }: Chart): string {
  const canvas = `<canvas role="img" aria-label="${escaped(caption)}" data-chart="${escaped(JSON.stringify(config))}">`;
  return `<figure>${each("figcaption", [caption])}<div>${canvas}</canvas></div></figure>`;
}

function sectionOf(section: Section, profile: Profile): string {
  return `<section id="${section.id}">${each("h2", [section.title])}
<div>${tableOf(section)}${each("p", section.notes ?? [])}</div>
${chartsFor(section.id, profile).map(figureOf).join("\n")}</section>`;
}

/** The browser build, with its licence notice. The package does not export it by name. */
async function chartLibrary(): Promise<string> {
  const folder = dirname(createRequire(import.meta.url).resolve("chart.js"));
  const code = await readFile(join(folder, "chart.umd.min.js"), "utf8");
  return code.replace(/^\/\/# sourceMappingURL=.*$/m, "");
}

export async function asPage(sections: readonly Section[], profile: Profile): Promise<string> {
  const script = `${await chartLibrary()}\n${DRAW}`;
  const hash = createHash("sha256").update(script).digest("base64");
  const policy = `default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${hash}'`;
  const title = `Profile of ${profile.settings.model}`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link rel="icon" href="data:,">
${each("title", [title])}
<style>${STYLE}</style>
${each("h1", [title])}
${sections.map((section) => sectionOf(section, profile)).join("\n")}
<script>${script}</script>
</html>`;
}
