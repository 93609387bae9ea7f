"""Scores metric_texts.py with each reference implementation, for packages/metrics/test/fixtures/scores.json.

Usage: python make_metrics.py FOLDER, where FOLDER has WordNet 3.0 (Debian's wordnet-base: /usr/share/wordnet).
"""

import io
import json
import logging
import random
import shutil
import sys
import tempfile
import unicodedata
from itertools import groupby, product
from pathlib import Path
from types import SimpleNamespace

import metric_texts
import nltk
import numpy as np
import regex
from nltk.corpus.reader.wordnet import WordNetCorpusReader
from nltk.stem.porter import PorterStemmer
from nltk.translate.meteor_score import meteor_score
from parlai.core.metrics import F1Metric
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge
from rapidfuzz.distance import Levenshtein
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU, CHRF, TER

TARGET = Path(__file__).parents[2] / "packages/metrics/test/fixtures/scores.json"
STEMMER = PorterStemmer()
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")

# Written by a model, for the corners of the zh and Tercom tokenizers: a candidate, then its references.
TOKENIZER_ITEMS = [
    ["今天天气很好，我们去公园吧。", "今天的天气不错，我们去公园散步吧！", "天气很好，去公园吧。"],
    ["他说：“GPT-4在2023年发布……售价3.5元”", '他说 : "GPT-4 于2023年发布—售价为3.5元"'],
    [".5升水，共计5.", " .5 升水 , 共计 5 . "],
    ["𠀀𠀁字→a€b㈱c龼d", "𠀀 𠀁 字 → a € b ㈱ c 龼 d"],
    ["東京へ行きます、ｶﾀｶﾅ・テスト（１）｡", "東京へいきます。カタカナ・テスト(1)"],
    ["It is Ann's. Bob's\tdog, Cy's\n-cat's", "It is Ann's. Bob's\tdog, Cy's cat's"],
    ["a &amp;quot; b &amp;amp; c (3-4)...5,6", "a &amp;quot; b &amp;amp; c ( 3 - 4 ) ...5,6"],
    ["", ""],
    ["no reference", ""],
]


def shuffled_items():
    """Pairs that reach TER's limits: the length and distance of a shift, the shifts tried, and the band's edges."""
    chance = random.Random(0)
    for length, kinds in product([6, 15, 30, 70, 130], [2, 6, 26]):
        for moves in (1, 3, 8):
            reference = chance.choices("abcdefghijklmnopqrstuvwxyz"[:kinds], k=length)
            candidate = list(reference)
            for _ in range(moves):
                start, size = chance.randrange(length), chance.choice([1, 2, 5, 12, 35])
                run, candidate[start : start + size] = candidate[start : start + size], chance.choice([[], [], ["x"]])
                target = chance.randint(0, len(candidate))
                candidate[target:target] = run if chance.random() < 0.8 else []
            yield [" ".join(candidate), " ".join(reference)]
    for lengths in [(1, 120), (2, 101), (3, 150), (3, 200), (150, 2), (40, 110), (110, 40)]:
        yield [" ".join(chance.choices("abcdefgh", k=length)) for length in lengths]


class WordNet(WordNetCorpusReader):
    """NLTK's reader, less the two things that need files beyond WordNet's own data."""

    def open(self, file):
        if file == "lexnames":
            return io.StringIO("".join(f"{index} name{index} 0\n" for index in range(45)))
        return super().open(file)

    def map_wn(self):
        return None


def mean(values):
    if isinstance(values[0], dict):
        return {key: mean([value[key] for value in values]) for key in values[0]}
    return float(np.mean(values))


def averaged(score, items):
    scores = [score(candidate, references) for candidate, *references in items]
    return {"items": scores, "corpus": mean(scores)}


def unicode_tokens(text, stem):
    """The definition in docs/metrics.md, a character at a time."""
    tokens, state = [], None
    for character in unicodedata.normalize("NFKC", text).lower():
        category = unicodedata.category(character)[0]
        kind = None if category not in "LN" else "single" if UNSPACED.match(character) else "run"
        if (category == "M" and state) or kind == state == "run":
            tokens[-1] += character
        else:
            state = kind
            tokens += [character] if kind else []
    return [STEMMER.stem(token) if stem and token.isascii() and len(token) > 3 else token for token in tokens]


def rouge(items, stem=False, tokenizer="ascii", maxOrder=2):
    custom = SimpleNamespace(tokenize=lambda text: unicode_tokens(text, stem)) if tokenizer == "unicode" else None
    types = [f"rouge{name}" for name in [*range(1, maxOrder + 1), "L", "Lsum"]]
    scorer = RougeScorer(types, use_stemmer=stem, tokenizer=custom)

    def score(candidate, references):
        best = scorer.score_multi(references, candidate)
        return {name: dict(zip(["precision", "recall", "f1"], best[name], strict=True)) for name in types}

    return averaged(score, items)


def sacre(items, for_item, for_corpus, read):
    width = max(map(len, items))
    candidates, *references = zip(*(item + [None] * (width - len(item)) for item in items), strict=True)
    return {
        "items": [read(for_item.sentence_score(item[0], item[1:])) for item in items],
        "corpus": read(for_corpus.corpus_score(candidates, references)),
    }


def bleu(items, tokenizer="13a", lowercase=False, smoothing="exp", smoothingValue=None, maxOrder=4, **rest):
    def make(effective):
        effective = rest.get("effectiveOrder", effective)
        return BLEU(lowercase, True, tokenizer, smoothing, smoothingValue, maxOrder, effective)

    def read(result):
        return {"score": result.score, "precisions": result.precisions, "referenceLength": result.ref_len}

    return sacre(items, make(True), make(False), read)


def chrf(items, characterOrder=6, wordOrder=0, beta=2, lowercase=False, whitespace=False):
    scorer = CHRF(characterOrder, wordOrder, beta, lowercase, whitespace)
    return sacre(items, scorer, scorer, lambda result: {"score": result.score})


def ter(items, caseSensitive=False, normalized=False, noPunct=False, asianSupport=False):
    scorer = TER(normalized, noPunct, asianSupport, caseSensitive)

    def read(result):
        return {"score": result.score, "totalEdits": result.num_edits, "referenceLength": result.ref_length}

    return sacre(items, scorer, scorer, read)


def meteor(items, wordnet, tokenizer="13a"):
    tokenize = BLEU(tokenize=tokenizer).tokenizer

    def score(candidate, references):
        hypothesis, *others = (tokenize(text.lower().rstrip()).split() for text in [candidate, *references])
        return {"score": meteor_score(others, hypothesis, wordnet=wordnet)}

    return averaged(score, items)


def edits(items, symbols):
    def score(candidate, references):
        pairs = [(symbols(candidate), symbols(reference)) for reference in references]
        return {
            "distance": min(Levenshtein.distance(*pair) for pair in pairs),
            "similarity": max(Levenshtein.normalized_similarity(*pair) for pair in pairs),
        }

    return averaged(score, items)


def segments(text):
    return [label for label, _ in groupby(text.split(" "))]


def coco(rows):
    groups = {}
    for source, candidate, reference in rows:
        groups[source] = [candidate, *groups.get(source, [])[1:], reference]
    gold = {source: item[1:] for source, item in groups.items()}
    predicted = {source: item[:1] for source, item in groups.items()}
    corpus_bleu, item_bleu = Bleu(4).compute_score(gold, predicted, verbose=0)
    corpus_rouge, item_rouge = Rouge().compute_score(gold, predicted)

    def named(values):
        return dict(zip(["bleu1", "bleu2", "bleu3", "bleu4", "rougeL"], values, strict=True))

    items = [named(values) for values in zip(*item_bleu, item_rouge, strict=True)]
    return {"rows": rows, "items": items, "corpus": named([*corpus_bleu, corpus_rouge])}


def cases(items, wordnet):
    no_synonyms = SimpleNamespace(synsets=lambda word: [])
    tokenizers = [{"tokenizer": name} for name in ("intl", "zh", "char", "none")]
    smoothings = [{"smoothing": name} for name in ("floor", "add-k", "none")]
    smoothings += [{"smoothing": name, "smoothingValue": 0.5} for name in ("floor", "add-k")]
    orders = [{"maxOrder": 2, "lowercase": True}, {"effectiveOrder": False}, {"maxOrder": 9, "effectiveOrder": True}]
    unusual_chrf = {"characterOrder": 3, "wordOrder": 1, "beta": 1, "lowercase": True, "whitespace": True}
    for options in [{"maxOrder": 4}, {"stem": True}, {"tokenizer": "unicode", "stem": True}]:
        yield "rouge", options, rouge(items, **options)
    for options in [{}, *tokenizers, *smoothings, *orders]:
        yield "bleu", options, bleu(items, **options)
    for options in [{}, {"wordOrder": 2}, unusual_chrf]:
        yield "chrf", options, chrf(items, **options)
    for options in [{}, {"normalized": True}, {"caseSensitive": True, "noPunct": True}]:
        yield "ter", options, ter(items, **options)
    for options in [{}, *tokenizers]:
        yield "meteor", options, meteor(items, no_synonyms, **options)
    yield "meteor", {"synonyms": "wordnet"}, meteor(items, wordnet)
    yield "unigramF1", {}, averaged(lambda *item: {"f1": F1Metric.compute(*item).value()}, items)
    yield "editDistance", {}, edits(items, list)
    yield "editDistance", {"unit": "word"}, edits(items, str.split)
    # The words stand in for labels.
    yield "structureSimilarity", {}, edits(items, lambda text: text.split(" "))
    yield (
        "structureSimilarity",
        {"unit": "segment"},
        edits(items, segments),
    )


def cases_with_own_texts():
    yield "bleu", {"tokenizer": "zh"}, TOKENIZER_ITEMS, bleu(TOKENIZER_ITEMS, "zh")
    for values in product([False, True], repeat=3):
        options = dict(zip(["normalized", "noPunct", "asianSupport"], values, strict=True))
        yield "ter", options, TOKENIZER_ITEMS, ter(TOKENIZER_ITEMS, **options)
    items = list(shuffled_items())
    yield "ter", {"caseSensitive": True}, items, ter(items, caseSensitive=True)


def main(folder):
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as copy:
        # NLTK reads only from folders on its own path.
        nltk.data.path.append(copy)
        wordnet = WordNet(shutil.copytree(folder, f"{copy}/wordnet"), None)
        scored = [{"metric": m, "options": o, **scores} for m, o, scores in cases(metric_texts.ITEMS, wordnet)]
        lemmas = {
            word: sorted({name for synset in wordnet.synsets(word) for name in synset.lemma_names()})
            for word in ["auto", "geese", "axes", "wolves", "happier", "galore", "aids", "ice_cream", "zzz"]
        }
    scored += [{"metric": m, "options": o, "texts": t, **scores} for m, o, t, scores in cases_with_own_texts()]
    words = [root + ending for root in metric_texts.STEM_ROOTS for ending in metric_texts.STEM_ENDINGS.split()]
    words += metric_texts.FIXED_FORMS.split()
    fixture = {
        "items": metric_texts.ITEMS,
        "cases": scored,
        "coco": coco(metric_texts.QUESTIONS),
        "lemmas": lemmas,
        "stems": {"words": " ".join(words), "stems": " ".join(map(STEMMER.stem, words))},
    }
    rounded = json.loads(json.dumps(fixture), parse_float=lambda digits: round(float(digits), 11))
    TARGET.write_text(json.dumps(rounded, ensure_ascii=False, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
