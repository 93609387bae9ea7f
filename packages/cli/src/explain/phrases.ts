// Where each phrase came in, what it cost, and what the filter refused.
import type { Constraint, Explanation } from "@steerbeam/decoding";
import { type Html, html, percent, tokenText } from "./html.js";
import { latticeOf } from "./lattice.js";

const MOST_REFUSALS = 12;
const ASKED_BY = { glossary: "glossary", extract: "extracted" };

const covers = ({ start, end }: Constraint, token: Explanation["path"][number]): boolean =>
  start !== null && end !== null && token.start < end && token.end > start;

function phraseRow(constraint: Constraint, { path }: Explanation): Html {
  const { phrase, met, from } = constraint;
  const name = html`<th>${[phrase].flat().join(" | ")} ${from && html`<span class="tag">${ASKED_BY[from]}</span>`}</th>`;
  const tokens = path.filter((token) => covers(constraint, token));
  if (!met || tokens.length === 0) return html`<tr>${name}<td class="miss" colspan="4">not written</td></tr>`;
  const logProb = tokens.reduce((sum, token) => sum + token.logProb, 0);
  const rival = tokens.find(({ favourite }) => favourite)?.favourite;
  const instead = rival ? `“${tokenText(rival.text)}” at ${percent(Math.exp(rival.logProb))}` : "nothing else";
  return html`<tr>${name}<td>step ${path.indexOf(tokens[0]!) + 1}</td><td>${percent(Math.exp(logProb))}</td><td>${Math.abs(logProb).toFixed(2)}</td><td>${instead}</td></tr>`;
}

export function phraseTable(constraints: readonly Constraint[], explanation: Explanation): Html | false {
  return (
    constraints.length > 0 &&
    html`<h3>Phrases</h3><div class="scroll"><table class="phrases"><thead><tr><th>phrase</th><th>came in at</th><th>probability</th><th>cost in nats</th><th>the model preferred</th></tr></thead><tbody>${constraints.map((each) => phraseRow(each, explanation))}</tbody></table></div>`
  );
}

function refusalTable({ steps }: Explanation): Html | false {
  const byToken = new Map<string, { times: number; logProb: number; step: number }>();
  for (const [at, { refused }] of steps.entries()) {
    for (const { text, logProb } of refused) {
      const known = byToken.get(tokenText(text));
      const nearest = known && known.logProb >= logProb ? known : { logProb, step: at + 1 };
      byToken.set(tokenText(text), { ...nearest, times: (known?.times ?? 0) + 1 });
    }
  }
  const rows = [...byToken]
    .sort(([, a], [, b]) => b.logProb - a.logProb)
    .slice(0, MOST_REFUSALS)
    .map(
      ([text, { times, logProb, step }]) =>
        html`<tr><th>${text}</th><td>${times}</td><td>${percent(Math.exp(logProb))} at step ${step}</td></tr>`,
    );
  return (
    rows.length > 0 &&
    html`<h3>What the filter refused</h3><div class="scroll"><table class="refusals"><thead><tr><th>token</th><th>times</th><th>at its likeliest</th></tr></thead><tbody>${rows}</tbody></table></div>`
  );
}

export function beamSection(constraints: readonly Constraint[], explanation: Explanation): Html {
  const { path, steps, topBank } = explanation;
  const legend = [
    steps.length > 0 && "Each dot is a hypothesis that went on, and the thick line is the output. ",
    topBank > 0 && "A bank holds those that have written as many tokens of the phrases. ",
    steps.some(({ refused }) => refused.length > 0) && "A cross is a step up that the filter refused. ",
    "The longer a bar, the less the model expected that token. Point at anything for its probability.",
  ];
  const inPhrase = path.map((token) => constraints.some((each) => covers(each, token)));
  return html`<h3>The search</h3><p class="note">${legend}</p><div class="scroll">${latticeOf(explanation, inPhrase)}</div>${phraseTable(constraints, explanation)}${refusalTable(explanation)}`;
}
