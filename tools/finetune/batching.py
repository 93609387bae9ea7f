"""Rows of a JSONL file as padded batches of token ids."""

import json
import re
import sys

import torch

IGNORED = -100
# Batches are cut from this many at a time, sorted by length: little padding, and still a new order each epoch.
BATCHES_SORTED_TOGETHER = 20


def read_pairs(path, template, target):
    """Each row's filled template and its target."""
    pairs = []
    with open(path, encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
                source = re.sub(r"\{(\w+)\}", lambda field, row=row: str(row[field[1]]), template)
                pairs.append((source, str(row[target])))
            except KeyError as field:
                sys.exit(f"{path}, line {number} has no field {field}. Name its fields with --template and --target.")
            except (ValueError, TypeError) as error:
                sys.exit(f"{path}, line {number} is not a JSON object: {error}")
    if not pairs:
        sys.exit(f"{path} has no rows.")
    return pairs


def encode(pairs, tokenizer, max_source_tokens, max_target_tokens):
    sources, targets = zip(*pairs, strict=True)
    source_ids = tokenizer(list(sources), truncation=True, max_length=max_source_tokens).input_ids
    # A target that is cut gets no end-of-text token, which would teach the model to stop in mid-sentence.
    target_ids = [ids[:max_target_tokens] for ids in tokenizer(text_target=list(targets), verbose=False).input_ids]
    return list(zip(source_ids, target_ids, strict=True))


def padded(rows, filler):
    width = max(map(len, rows))
    return torch.tensor([row + [filler] * (width - len(row)) for row in rows])


def batches(examples, size, pad_token, random):
    """One epoch, in an order drawn from `random`."""
    shuffled = random.sample(examples, len(examples))
    groups = []
    for start in range(0, len(shuffled), size * BATCHES_SORTED_TOGETHER):
        pool = shuffled[start : start + size * BATCHES_SORTED_TOGETHER]
        pool.sort(key=lambda example: len(example[0]) + len(example[1]))
        groups += [pool[at : at + size] for at in range(0, len(pool), size)]
    random.shuffle(groups)
    for group in groups:
        sources, targets = zip(*group, strict=True)
        yield {
            "input_ids": padded(sources, pad_token),
            "attention_mask": padded([[1] * len(source) for source in sources], 0),
            "labels": padded(targets, IGNORED),
        }
