// The select kernel, the slow and obvious way: whole rows, in doubles, fully sorted.

const logSumExp = (values) => {
  const largest = values.reduce((a, b) => Math.max(a, b));
  return largest === -Infinity
    ? largest
    : largest + Math.log(values.reduce((sum, x) => sum + Math.exp(x - largest), 0));
};

function gumbel(seed, token) {
  const wrap = (bits) => BigInt.asUintN(64, bits);
  let bits = wrap(BigInt(seed) + BigInt(token + 1) * 0x9e3779b97f4a7c15n);
  bits = wrap((bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n);
  bits = wrap((bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
  return -Math.log(-Math.log((Number((bits ^ (bits >> 31n)) >> 32n) + 0.5) / 2 ** 32));
}

const byKey = (a, b) => b.key - a.key || a.token - b.token;

/** What top-k and top-p leave of candidates that are sorted best first. */
function shortlist(ranked, { temperature, topK, topP, keep }) {
  const floor = topK > 0 ? (ranked[Math.max(topK, keep) - 1]?.score ?? -Infinity) : -Infinity;
  const top = ranked.filter(({ score }) => score >= floor);
  if (topP === 1 || top.length === 0) return top;
  const total = logSumExp(top.map(({ score }) => score / temperature));
  let before = 0;
  return top.filter(({ score }, rank) => {
    const stays = rank < keep || before < topP;
    before += Math.exp(score / temperature - total);
    return stays;
  });
}

function likely(ranked, { temperature, minP = 0, keep }) {
  return ranked.filter(({ score }, rank) => rank < keep || Math.exp((score - ranked[0].score) / temperature) >= minP);
}

function typical(ranked, { temperature, typicalP = 1, keep }) {
  if (typicalP === 1 || ranked.length === 0) return ranked;
  const total = logSumExp(ranked.map(({ score }) => score / temperature));
  const logProb = ({ score }) => score / temperature - total;
  const entropy = ranked.reduce((sum, each) => sum - Math.exp(logProb(each)) * logProb(each), 0);
  const distance = (each) => Math.abs(-logProb(each) - entropy);
  const nearest = ranked.toSorted((a, b) => distance(a) - distance(b));
  let mass = 0;
  const last = nearest.find((each) => {
    mass += Math.exp(logProb(each));
    return mass >= typicalP;
  });
  return nearest.filter((each, rank) => rank < keep || distance(each) <= distance(last ?? nearest.at(-1)));
}

export function selectTwin(row, { count, normalise, penalty, banned = [], biases = [], mask, scored = [], sampling }) {
  const logits = Array.from(row);
  const total = logSumExp(logits);
  const scores = logits.map((logit) => (normalise ? logit - total : logit));
  for (const token of new Set(penalty?.tokens))
    scores[token] *= scores[token] < 0 ? penalty.factor : 1 / penalty.factor;
  for (const [token, bias] of biases) scores[token] += bias;
  for (const token of banned) scores[token] = -Infinity;
  for (const token of scores.keys())
    if (mask && !(mask[Math.floor(token / 32)] & (2 ** (token % 32)))) scores[token] = -Infinity;

  const all = scores.map((score, token) => ({ token, score, logProb: logits[token] - total, key: score }));
  let ranked = all.filter(({ score }) => score > -Infinity).sort(byKey);
  if (sampling) {
    const noisy = (each) => ({ ...each, key: each.score / sampling.temperature + gumbel(sampling.seed, each.token) });
    ranked = typical(likely(shortlist(ranked, sampling), sampling), sampling)
      .map(noisy)
      .sort(byKey);
  }
  return {
    logSumExp: total,
    logMass: logSumExp(scores),
    ranked: ranked.slice(0, count),
    scored: scored.map((token) => all[token]),
  };
}
