// The two loops of sentence-level beam search, written plainly from the paper's description. It shares no code with the
// product, and where the product samples options, it lists every sentence that the model can write.

/**
 * `sentences` are lists of tokens, `logProb(tokens)` scores a whole text, `guide(sentence)` gives probabilities, and
 * `wouldEnd(tokens)` says whether the model's first choice is to stop.
 */
export function twin({ sentences, logProb, guide, wouldEnd }, { plan, keep, guideWeight, guideOn, maxSentences }) {
  const empty = { tokens: [], terms: [], labels: [], j: -1 };
  const total = (terms) => terms.reduce((sum, term) => sum + term, 0);
  const score = ({ tokens, terms }, combine = total) =>
    logProb(tokens) / tokens.length + guideWeight * (guideOn === "newest" ? terms.at(-1) : combine(terms));
  const best = (all, count, combine) => all.toSorted((a, b) => score(b, combine) - score(a, combine)).slice(0, count);
  const extend = (h, sentence, j) => ({
    tokens: [...h.tokens, ...sentence],
    terms: [...h.terms, Math.log(guide(sentence)[plan[j]])],
    labels: [...h.labels, plan[j]],
    j,
  });

  function bySentence() {
    let beam = [empty];
    for (let j = 0; j < plan.length; j++) {
      beam = best(
        beam.flatMap((h) => sentences.map((sentence) => extend(h, sentence, j))),
        keep,
      );
    }
    return beam[0];
  }

  function bySegment() {
    const last = plan.length - 1;
    const next = (h, sentence) => {
      const onward = Math.min(h.j + 1, last);
      const mustMove = maxSentences - h.labels.length <= last - h.j;
      const stays = !mustMove && guide(sentence)[plan[h.j]] >= guide(sentence)[plan[onward]];
      return extend(h, sentence, stays ? h.j : onward);
    };
    let beam = best(
      sentences.map((sentence) => extend(empty, sentence, 0)),
      keep,
    );
    const done = [];
    while (beam.length > 0) {
      const grown = [];
      for (const h of beam) {
        const options = sentences.map((sentence) => next(h, sentence));
        const [likeliest] = options.toSorted((a, b) => logProb(b.tokens) - logProb(a.tokens));
        const over = h.labels.length === maxSentences || wouldEnd(h.tokens) || likeliest.terms.at(-1) < -5;
        if (h.j === last && over) done.push(h);
        else grown.push(...options);
      }
      beam = best(grown, keep);
    }
    return best(done, 1, (terms) => total(terms) / terms.length)[0];
  }

  return { sentence: bySentence, segment: bySegment };
}
