// One HTML file that holds everything. Every text is escaped, and none goes into a script.
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { type Html, html, page } from "../explain/html.js";
import { type Chart, chartsFor } from "./charts.js";
import type { Comparison } from "./compare.js";
import type { Profile } from "./saved.js";
import { type Section, sectionsOf } from "./sections.js";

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

function sectionOf({ id, title, head, rows, notes }: Section, charts: readonly Chart[]): Html {
  const header = head && html`<thead><tr>${head.map((cell) => html`<th>${cell}</th>`)}</tr></thead>`;
  const body = rows.map(
    ([name, ...cells]) => html`<tr><th>${name}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`,
  );
  const figures = charts.map(
    ({ caption, config }) => html`<figure><figcaption>${caption}</figcaption>
<div><canvas role="img" aria-label="${caption}" data-chart="${JSON.stringify(config)}"></canvas></div></figure>`,
  );
  return html`<section id="${id}"><h2>${title}</h2>
<div><table>${header}<tbody>${body}</tbody></table>${notes?.map((note) => html`<p>${note}</p>`)}</div>
${figures}</section>`;
}

/** The browser build, with its licence notice. The package does not export it by name. */
async function chartLibrary(): Promise<string> {
  const folder = dirname(createRequire(import.meta.url).resolve("chart.js"));
  const code = await readFile(join(folder, "chart.umd.min.js"), "utf8");
  return code.replace(/^\/\/# sourceMappingURL=.*$/m, "");
}

export async function asPage(profile: Profile, comparison: Comparison | undefined): Promise<string> {
  const title = `Profile of ${profile.settings.model}`;
  const sections = sectionsOf(profile, comparison).map((each) =>
    sectionOf(each, chartsFor(each.id, profile, comparison)),
  );
  const body = html`<h1>${title}</h1>${sections}`;
  return page(title, STYLE, body, `${await chartLibrary()}\n${DRAW}`);
}
