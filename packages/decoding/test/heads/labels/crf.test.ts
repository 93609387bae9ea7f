import { expect, test } from "vitest";
import { seededRandom } from "../../../src/heads/split.js";
import { bestPath, chainLoss } from "../../../src/heads/tagger/crf.js";

function allPaths(length: number, labels: number): number[][] {
  if (length === 0) return [[]];
  return allPaths(length - 1, labels).flatMap((path) => Array.from({ length: labels }, (_, label) => [...path, label]));
}

function pathScore({ labels, scores, transitions }, path: number[]): number {
  const framed = [labels, ...path, labels];
  let score = 0;
  for (const [index, label] of path.entries()) score += scores[index * labels + label];
  for (let index = 1; index < framed.length; index++)
    score += transitions[framed[index - 1] * (labels + 1) + framed[index]];
  return score;
}

function bruteLoss(chain, truth: number[]): number {
  const gaps = allPaths(truth.length, chain.labels).map((path) => pathScore(chain, path) - pathScore(chain, truth));
  const largest = Math.max(...gaps);
  return largest + Math.log(gaps.reduce((sum, gap) => sum + Math.exp(gap - largest), 0));
}

const CASES = [1, 2, 3, 5].flatMap((length) =>
  [2, 3].flatMap((labels) => [4, 2000].map((spread) => [length, labels, spread])),
);

test.each(CASES)("%i sentences, %i labels and scores over %i: as brute force", (length, labels, spread) => {
  const random = seededRandom(10 * length + labels);
  const draw = (count: number) => Float64Array.from({ length: count }, () => spread * (random() - 0.5));
  for (let trial = 0; trial < 5; trial++) {
    const chain = { labels, scores: draw(length * labels), transitions: draw((labels + 1) ** 2) };
    const truth = Array.from({ length }, () => Math.floor(random() * labels));
    const gradient = { scores: chain.scores.map(() => 0), transitions: chain.transitions.map(() => 0) };
    expect(chainLoss(chain, truth, gradient)).toBeCloseTo(bruteLoss(chain, truth), 8);

    for (const part of ["scores", "transitions"]) {
      for (const [index, slope] of gradient[part].entries()) {
        const lossAt = (shift: number) =>
          bruteLoss({ ...chain, [part]: chain[part].with(index, chain[part][index] + shift) }, truth);
        expect(slope).toBeCloseTo((lossAt(1e-4) - lossAt(-1e-4)) / 2e-4, 5);
      }
    }
    const best = Math.max(...allPaths(length, labels).map((path) => pathScore(chain, path)));
    expect(pathScore(chain, bestPath(chain))).toBeCloseTo(best, 8);
  }
});
