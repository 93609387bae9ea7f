// A plan's search: the options of each round, their scores and the survivors.
import type { Explanation } from "@steerbeam/decoding";
import { type Html, html, percent, signed } from "./html.js";
import { curve } from "./lattice.js";

type Rounds = Explanation["rounds"];
type Option = Rounds[number][number];

/** Options shown besides the survivors. The rest fold away. */
const RUNNERS_UP = 3;
const COLUMN = 170;
const ROW = 9;

/** A round's number and an option's rank in it. */
const nameOf = (round: number, rank: number): string => `${round + 1}.${rank + 1}`;

const stateOf = ({ chosen, survived }: Option): string => (chosen ? "chosen" : survived ? "survived" : "lost");

export function labelChip({
  label,
  predicted,
  probability,
  met,
}: Pick<Option, "label" | "predicted" | "probability" | "met">): Html {
  return html`<span class="label ${met ? "met" : "miss"}">${label} ${percent(probability)}</span>${!met && html` <span class="miss">reads as ${predicted}</span>`}`;
}

function familyTree(rounds: Rounds): Html {
  const point = (round: number, rank: number) => ({ x: 16 + COLUMN * (round + 1), y: 34 + ROW * Math.max(0, rank) });
  const marks = rounds.flatMap((options, round) =>
    options.map((option, rank) => ({ option, round, rank, ...point(round, rank) })),
  );
  const edges = marks
    .toSorted((a, b) => Number(a.option.survived) - Number(b.option.survived))
    .map(({ option, round, ...to }) =>
      curve(point(round - 1, option.parent), to, option.chosen ? "route" : option.survived ? "edge strong" : "edge"),
    );
  const dots = marks.map(
    ({ option, round, rank, x, y }) =>
      html`<circle class="${option.met ? "met" : "miss"}" cx="${x}" cy="${y}" r="${option.survived ? 4.2 : 2.6}"><title>${nameOf(round, rank)} (${signed(option.score)}) ${option.text}</title></circle>`,
  );
  const heads = rounds.map(
    (_, round) => html`<text class="axis middle" x="${point(round, 0).x}" y="16">round ${round + 1}</text>`,
  );
  const { x, y } = point(rounds.length - 1, Math.max(...rounds.map(({ length }) => length)));
  return html`<svg class="family" role="img" aria-label="Which option came from which" width="${x + 48}" height="${y + 4}">${heads}${edges}${dots}</svg>`;
}

function roundOf(options: readonly Option[], round: number): Html {
  const worst = Math.max(1e-9, ...options.map(({ score }) => -score));
  const share = (cost: number) => (100 * Math.max(0, cost / worst)).toFixed(1);
  const rows = options.map((option, rank) => {
    const { text, method, likelihood, score, parent } = option;
    return html`<div class="option ${stateOf(option)}"><b>${nameOf(round, rank)}</b><div><p>${text}</p><p class="note">${labelChip(option)} <span class="tag">${method}</span> ${round > 0 && `after ${nameOf(round - 1, parent)}`}</p></div><div class="score"><b>${signed(score)}</b><div class="bar"><i class="model" style="width:${share(-likelihood)}%"></i><i class="guide" style="width:${share(likelihood - score)}%"></i></div><span class="note">model ${signed(likelihood)} · guide ${signed(score - likelihood)}</span></div></div>`;
  });
  const survivors = options.filter(({ survived }) => survived).length;
  const isShown = (rank: number) => options[rank]!.survived || rank < survivors + RUNNERS_UP;
  const folded = rows.filter((_, rank) => !isShown(rank));
  return html`<div class="round"><h3>Round ${round + 1} <span class="note">kept ${survivors} of ${options.length}</span></h3>${rows.filter((_, rank) => isShown(rank))}${folded.length > 0 && html`<details><summary>${folded.length} more</summary>${folded}</details>`}</div>`;
}

export function planSection({ rounds }: Explanation): Html {
  return html`<h3>The search</h3><p class="note">Each dot is an option for a sentence, best at the top: green if it reads as its label, and orange if not. The large ones survived, and the thick line is the output. A score is the model's mean log-probability plus the guide's term, so the nearer to 0, the better.</p><div class="scroll">${familyTree(rounds)}</div>${rounds.map(roundOf)}`;
}
