"""Writes packages/decoding/test/fixtures/long-source.json: what the tiny T5 writes for a source that is longer than the
512 tokens that it takes by default.

    python tools/reference/make_long_source.py
"""

import json
from pathlib import Path

import torch
import transformers as tf

FIXTURES = Path(__file__).resolve().parents[2] / "packages/decoding/test/fixtures"
PARTS = [["The ferry left the harbour at dawn. ", 35], ["Rain fell on 12 boats, and the town slept. ", 20]]


@torch.inference_mode()
def main():
    model = tf.AutoModelForSeq2SeqLM.from_pretrained(FIXTURES / "models/t5").eval()
    tokenizer = tf.AutoTokenizer.from_pretrained(FIXTURES / "models/t5")
    ids = tokenizer("".join(text * times for text, times in PARTS).strip(), return_tensors="pt").input_ids
    written = model.generate(ids, max_new_tokens=8, num_beams=1, do_sample=False)[:, 1:].clone()
    log_prob = -model(ids, labels=written).loss.item() * written.shape[1]
    expected = {"parts": PARTS, "sourceTokens": ids.shape[1], "tokenIds": written[0].tolist(), "logProb": log_prob}
    (FIXTURES / "long-source.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
