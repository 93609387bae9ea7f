// A beam as a picture: steps from left to right, banks from bottom to top, and under them the output's tokens.
import type { Explanation } from "@steerbeam/decoding";
import { type Html, html, percent, tokenText } from "./html.js";

type Step = Explanation["steps"][number];
type Hypothesis = Step["live"][number];

interface Point {
  readonly x: number;
  readonly y: number;
}

const LEFT = 64;
const LETTER = 7.3;
/** Between the hypotheses of one bank. */
const GAP = 6;
const TALLEST_BAR = 56;
/** Pixels of bar for each nat that a token cost. */
const BAR_SCALE = 7;

export const curve = (from: Point, to: Point, kind: string): Html => {
  const middle = (from.x + to.x) / 2;
  return html`<path class="${kind}" d="M${from.x} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}"/>`;
};

const tip = ({ text, logProb }: Pick<Hypothesis, "text" | "logProb">): string =>
  `“${tokenText(text)}” ${percent(Math.exp(logProb))}`;

/** Each bank is as tall as the most hypotheses that it ever held. */
function lanesOf({ steps, topBank }: Explanation): { top: number; height: number }[] {
  const lanes = [];
  for (let bank = topBank, top = 4; bank >= 0; bank--) {
    const most = steps.reduce(
      (count, { live }) => Math.max(count, live.filter((each) => each.bank === bank).length),
      1,
    );
    lanes[bank] = { top, height: 20 + GAP * most };
    top += 20 + GAP * most;
  }
  return lanes;
}

function columnsOf({ steps, path }: Explanation): { middles: number[]; width: number } {
  let x = LEFT + 16;
  const middles = Array.from({ length: Math.max(steps.length, path.length) }, (_, at) => {
    const width = Math.max(26, Math.ceil(10 + LETTER * tokenText(path[at]?.text ?? "").length));
    x += width;
    return x - width / 2;
  });
  return { middles, width: x + 12 };
}

/** `inPhrase` says which of the output's tokens belong to a phrase that was met. */
export function latticeOf(explanation: Explanation, inPhrase: readonly boolean[]): Html {
  const { steps, path, topBank } = explanation;
  const lanes = lanesOf(explanation);
  const { middles, width } = columnsOf(explanation);
  const floor = steps.length > 0 ? lanes[0]!.top + lanes[0]!.height : 0;
  const place = (at: number, bank: number, rank: number): Point => ({
    x: middles[at]!,
    y: lanes[bank]!.top + 16 + GAP * rank,
  });
  const root = { x: LEFT + 4, y: place(0, 0, 0).y };
  const points = steps.map(({ live }, at) =>
    live.map(({ bank }, index) => place(at, bank, live.slice(0, index).filter((each) => each.bank === bank).length)),
  );
  // The output's last token ends it, so that step has no live hypothesis for it.
  const route = path.map(
    ({ bank }, at) => points[at]?.[steps[at]!.live.findIndex(({ chosen }) => chosen)] ?? place(at, bank, 0),
  );

  const bands = lanes.map(({ top, height }, bank) => {
    const name = topBank === 0 ? "beam" : bank === topBank ? "all met" : `bank ${bank}`;
    return html`<rect class="lane${bank % 2}" y="${top}" width="${width}" height="${height}"/><text class="axis" x="8" y="${top + 18}">${name}</text>`;
  });
  const edges = steps.map(({ live }, at) =>
    live.map(({ parent }, index) => curve(points[at - 1]?.[parent] ?? root, points[at]![index]!, "edge")),
  );
  const dots = steps.map(({ live }, at) =>
    live.map(
      (each, index) =>
        html`<circle class="dot" cx="${points[at]![index]!.x}" cy="${points[at]![index]!.y}" r="2.4"><title>${tip(each)}</title></circle>`,
    ),
  );
  const crosses = steps.map(({ refused }, at) =>
    [...new Set(refused.map(({ bank }) => bank))].map((bank) => {
      const tips = refused
        .filter((each) => each.bank === bank)
        .sort((a, b) => b.logProb - a.logProb)
        .map(tip);
      return html`<text class="refused" x="${middles[at]}" y="${lanes[bank]!.top + 11}">×<title>Refused: ${tips.join(", ")}</title></text>`;
    }),
  );
  const chosen = route.map((point, at) => [
    curve(route[at - 1] ?? root, point, "route"),
    html`<circle class="stop" cx="${point.x}" cy="${point.y}" r="3.6"><title>${tip(path[at]!)}</title></circle>`,
  ]);
  const tokens = path.map((token, at) => {
    const height = Math.min(TALLEST_BAR, 1 - BAR_SCALE * token.logProb).toFixed(1);
    return html`<g class="${inPhrase[at] ? "token phrase" : "token"}"><title>${tip(token)}${token.favourite && `; the likeliest was ${tip(token.favourite)}`}</title><text x="${middles[at]}" y="${floor + 20}">${tokenText(token.text)}</text><rect x="${middles[at]! - 8}" y="${floor + 28}" width="16" height="${height}" rx="2"/></g>`;
  });
  return html`<svg class="lattice" role="img" aria-label="The beam at each step" width="${width}" height="${floor + 32 + TALLEST_BAR}">${steps.length > 0 && [bands, edges, dots, crosses, chosen]}<text class="axis" x="8" y="${floor + 20}">output</text><text class="axis" x="8" y="${floor + 40}">cost</text>${tokens}</svg>`;
}
