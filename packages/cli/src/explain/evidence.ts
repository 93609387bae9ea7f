// A checked output beside its source, with each sentence's evidence marked, and the options that the checker refused.
import type { Explanation, SupportedSentence } from "@steerbeam/decoding";
import { type Html, html, percent } from "./html.js";

/** Each passage of evidence is marked once, with the numbers of the sentences that were checked against it. */
function markedSource(source: string, support: readonly SupportedSentence[]): Html {
  const passages = new Map(support.flatMap(({ evidence }) => evidence.map(({ start, end }) => [start, end])));
  let at = 0;
  const parts = [...passages]
    .sort(([a], [b]) => a - b)
    .map(([start, end]) => {
      const users = support.flatMap(({ evidence }, index) =>
        evidence.some((each) => each.start === start) ? index + 1 : [],
      );
      const before = source.slice(at, start);
      at = end;
      return html`${before}<sup>${users.join(", ")}</sup><span class="evidence">${source.slice(start, end)}</span>`;
    });
  return html`<p class="source">${parts}${source.slice(at)}</p>`;
}

function verdictOf({ text, score, supported, copied }: SupportedSentence): Html {
  const verdict = copied ? "copied" : `${supported ? "supported" : "not supported"} ${percent(score)}`;
  return html`<li>${text} <span class="label ${supported ? "met" : "miss"}">${verdict}</span></li>`;
}

export function evidenceSection(
  source: string,
  support: readonly SupportedSentence[],
  refused: Explanation["refused"] = [],
): Html {
  const lost = refused.filter(({ text }) => !support.some((each) => each.text === text));
  const items = lost.map(({ text, score }) => html`<li>${text} <span class="label miss">${percent(score)}</span></li>`);
  return html`<h3>The evidence</h3><div class="beside"><div><ol class="verdicts">${support.map(verdictOf)}</ol>${
    lost.length > 0 && html`<h3>What the checker refused</h3><ul class="refusals">${items}</ul>`
  }</div>${markedSource(source, support)}</div>`;
}
