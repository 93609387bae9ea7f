"""Times the Python peers for run.ts. Each line in is {peer, pairs}; each line out is {seconds, value}."""

import json
import os
import statistics
import sys
import time

os.environ["RAYON_NUM_THREADS"] = "1"

import bleuscore
import sacrebleu
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from rouge_score import rouge_scorer
from rouge_score_rs import rouge_scorer as rust_scorer

ROUGE_TYPES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]


def mean_lsum(scores):
    return statistics.fmean(score["rougeLsum"].fmeasure for score in scores)


def prepare(peer, candidates, references):
    """Gives the work to time, and a function from its result to one number. A new scorer has nothing cached."""
    match peer:
        case "rouge-score":
            scorer = rouge_scorer.RougeScorer(ROUGE_TYPES, use_stemmer=True)
            return lambda: list(map(scorer.score, references, candidates)), mean_lsum
        case "rouge-score-rs":
            scorer = rust_scorer.RougeScorer(ROUGE_TYPES, use_stemmer=True)
            return lambda: scorer.score_batch(references, candidates), mean_lsum
        case "sacrebleu BLEU" | "sacrebleu chrF" | "sacrebleu TER":
            scorer = (
                sacrebleu.BLEU(force=True) if peer.endswith("BLEU") else getattr(sacrebleu, peer.split()[1].upper())()
            )
            return lambda: scorer.corpus_score(candidates, [references]), lambda result: result.score
        case "bleuscore":
            nested = [[reference] for reference in references]
            return lambda: bleuscore.compute(nested, candidates), lambda result: 100 * result["bleu"]
        case "rapidfuzz":
            distance = Levenshtein.distance
            return lambda: process.cpdist(candidates, references, scorer=distance, workers=1), lambda d: d.mean()
    raise ValueError(f"There is no peer named {peer}.")


for line in sys.stdin:
    request = json.loads(line)
    work, summarise = prepare(request["peer"], *map(list, zip(*request["pairs"], strict=True)))
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "value": float(summarise(result))}), flush=True)
