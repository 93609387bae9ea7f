"""Writes packages/decoding/test/fixtures/embeddings.json: BERTScore from bert_score, sentence vectors from
sentence-transformers.

Usage: python make_embeddings.py, with transformers 4. Under transformers 5, bert_score's request for a space before
RoBERTa's first word is ignored, and its scores are no longer the published ones.
"""

import json
from pathlib import Path

import transformers
from bert_score import score
from metric_texts import ITEMS
from sentence_transformers import SentenceTransformer

TARGET = Path(__file__).parents[2] / "packages/decoding/test/fixtures/embeddings.json"
SCORED = [*ITEMS[:2], *ITEMS[4:6], ITEMS[8], ["  The tide rose. " * 150, "The tide fell.\n"], ["", "No candidate."]]
SENTENCES = ["The ferry left the harbour at dawn.", "Zoë paid 5 €.", "The tide rose. " * 100]


def bert_scores(model, **options):
    candidates, references = [item[0] for item in SCORED], [item[1:] for item in SCORED]
    rescale = options.get("rescale", False)
    # One at a time: in a batch, padding counts as a match of similarity 0.
    settings = {"batch_size": 1, "nthreads": 0, "lang": "en", "rescale_with_baseline": rescale}
    columns = score(candidates, references, model_type=model, idf=options.get("idf", False), **settings)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return {"options": options, "items": [dict(zip(["precision", "recall", "f1"], row, strict=True)) for row in rows]}


def main():
    if not transformers.__version__.startswith("4."):
        raise SystemExit(__doc__)
    vectors = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(SENTENCES)
    fixture = {
        "items": SCORED,
        "bertScore": [bert_scores("roberta-base"), bert_scores("roberta-base", idf=True, rescale=True)],
        "sentences": SENTENCES,
        "vectors": vectors[:, :32].tolist(),
    }
    rounded = json.loads(json.dumps(fixture), parse_float=lambda digits: round(float(digits), 7))
    TARGET.write_text(json.dumps(rounded, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
