"""Scores the runs of controls.ts from their text alone, and prints a Markdown table."""

import argparse
import json
import re
from pathlib import Path
from statistics import mean

import pysbd
import transformers
from rouge_score.rouge_scorer import RougeScorer

SPLITTER = pysbd.Segmenter(language="en")
ROUGE = RougeScorer(["rougeL"], use_stemmer=True)


def holds(text, phrase):
    # Any white space may stand between a phrase's words, a no-break space too.
    return re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", " ".join(text.split())) is not None


def sentences_of(text):
    # pySBD takes a line break for the end of a sentence, and never splits inside quotes.
    return [sentence.strip() for sentence in SPLITTER.segment(re.sub(r"""["“”]|\B'|'\B""", "", " ".join(text.split())))]


def share(flags):
    flags = list(flags)
    return f"{sum(flags)} of {len(flags)} ({mean(flags):.0%})" if flags else ""


def places(row):
    """The sentence in which each phrase first stands, as first, middle or last."""
    sentences = sentences_of(row["text"])
    found = (next((i for i, s in enumerate(sentences) if holds(s, phrase)), None) for phrase in row["require"])
    return ["first" if i == 0 else "last" if i == len(sentences) - 1 else "middle" for i in found if i is not None]


def figures(rows, classify):
    pairs = [pair for row in rows for pair in zip(sentences_of(row["text"]), row["plan"], strict=False)]
    verdicts = classify([sentence for sentence, _ in pairs], truncation=True)
    placed = [places(row) for row in rows]
    everywhere = [place for each in placed for place in each]
    miscounted = [row for row in rows if len(sentences_of(row["text"])) != len(row["plan"])]
    return {
        "run": rows[0]["run"],
        "ROUGE-L": f"{100 * mean(ROUGE.score(row['reference'], row['text'])['rougeL'].fmeasure for row in rows):.2f}",
        "phrases found": share(holds(row["text"], phrase) for row in rows for phrase in row["require"]),
        "in first / middle / last sentence": " / ".join(str(everywhere.count(p)) for p in ("first", "middle", "last")),
        "all three in first or last": share(set(each) in ({"first"}, {"last"}) for each in placed if len(each) == 3),
        "one sentence a label": f"{len(rows) - len(miscounted)} of {len(rows)}",
        "labels carried": share(verdict["label"] == label for verdict, (_, label) in zip(verdicts, pairs, strict=True)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guide", required=True)
    parser.add_argument("--count", type=int)
    parser.add_argument("runs", nargs="+", type=Path)
    arguments = parser.parse_args()
    classify = transformers.pipeline("text-classification", arguments.guide)
    runs = ([json.loads(line) for line in path.open(encoding="utf-8")] for path in arguments.runs)
    table = [figures(rows[: arguments.count], classify) for rows in runs]
    for cells in (table[0], ["---"] * len(table[0]), *(row.values() for row in table)):
        print(f"| {' | '.join(cells)} |")


main()
