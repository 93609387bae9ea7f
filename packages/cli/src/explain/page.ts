// One HTML file that holds everything, and runs no script.
import type { GenerateResult } from "@steerbeam/decoding";
import { inFlagTerms } from "../messages.js";
import { evidenceSection } from "./evidence.js";
import { type Html, html, page } from "./html.js";
import { beamSection, phraseTable } from "./phrases.js";
import { piecesOf } from "./pieces.js";
import { labelChip, planSection } from "./rounds.js";
import { STYLE } from "./style.js";

export interface Explained {
  readonly id: unknown;
  readonly source: string;
  /** The source without its template. */
  readonly body?: string;
  readonly result: GenerateResult;
}

/** A longer source is folded away. */
const SHORT_SOURCE = 300;

function outputOf(result: GenerateResult): Html {
  const lines = piecesOf(result).map(({ sentence, pieces }) => {
    const text = pieces.map(({ text, marked }) => (marked ? html`<mark>${text}</mark>` : text));
    return html`<p>${text}${sentence && html` ${labelChip(sentence)}`}</p>`;
  });
  return html`<div class="output">${lines}</div>`;
}

function sectionOf({ id, source, body = source, result }: Explained, alone: boolean): Html {
  const { constraints, warnings, explanation, support } = result;
  const whole = html`<p class="source">${source}</p>`;
  const search =
    explanation &&
    (explanation.rounds.length > 0
      ? [planSection(explanation), phraseTable(constraints, explanation)]
      : beamSection(constraints, explanation));
  return html`<section>${!alone && html`<h2>Row ${typeof id === "string" ? id : JSON.stringify(id)}</h2>`}
${source.length > SHORT_SOURCE ? html`<details><summary>${[...source].slice(0, 120).join("")}…</summary>${whole}</details>` : whole}
${outputOf(result)}${warnings.map(({ message }) => html`<p class="miss">${inFlagTerms(message)}</p>`)}
${support && evidenceSection(body, support, explanation?.refused)}${search}</section>`;
}

export function explanationPage(model: string, rows: readonly Explained[]): string {
  const sections = rows.map((row) => sectionOf(row, rows.length === 1));
  const body = html`<h1>How the search went</h1>\n<p class="note">${model}</p>\n${sections}`;
  return page(`How the search went: ${model}`, STYLE, body);
}
