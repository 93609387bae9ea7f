"""Writes packages/decoding/test/hub/fixtures/entailment.json: the logits of an NLI checkpoint for some pairs.

python tools/reference/make_entailment.py
"""

import json

import torch
import transformers as tf
from make_tiny_models import FIXTURES, TEXT, rounded

MODEL = "cross-encoder/nli-deberta-v3-small"
STORY = " ".join(TEXT.splitlines())
# The third has distances that share buckets, and the last is cut to the model's 512 tokens.
PAIRS = [
    (TEXT.splitlines()[0], "Anna has a brother."),
    (TEXT.splitlines()[1], "The sea was calm."),
    (STORY, "The keeper painted the lighthouse."),
    (" ".join([STORY] * 4), "The council likes birds."),
]


@torch.no_grad()
def records(name, pairs):
    tokenizer = tf.AutoTokenizer.from_pretrained(name)
    model = tf.AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32).eval()
    for premise, hypothesis in pairs:
        inputs = tokenizer(premise, hypothesis, truncation=True, max_length=512, return_tensors="pt")
        tokens, logits = inputs["input_ids"].shape[1], rounded(model(**inputs).logits)
        yield {"premise": premise, "hypothesis": hypothesis, "tokens": tokens, "logits": logits}


if __name__ == "__main__":
    fixture = {"model": MODEL, "pairs": list(records(MODEL, PAIRS))}
    (FIXTURES.parent / "hub/fixtures/entailment.json").write_text(json.dumps(fixture) + "\n")
