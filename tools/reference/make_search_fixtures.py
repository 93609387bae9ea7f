"""Writes transformers' outputs under many decoding settings, for the tiny checkpoints and for small hub models.

The tests in packages/decoding/test compare our searches with these, token for token.
"""

import json
from pathlib import Path

import torch
import transformers
from make_generations import load_model

FIXTURES = Path(__file__).parents[2] / "packages/decoding/test/fixtures"

FAMILIES = ["gemma3", "m2m-100", "mbart", "mistral", "mt5", "pegasus", "phi3", "qwen3", "smollm3"]
TINY_SOURCES = ["The ferry leaves at noon.", "Rain fell on the old harbour, and the boats stayed in."]
SETTINGS = [
    {},
    {"repetition_penalty": 1.4, "no_repeat_ngram_size": 2},
    {"min_new_tokens": 9},
    {"num_beams": 4},
    {"num_beams": 4, "length_penalty": 2.0, "early_stopping": True, "no_repeat_ngram_size": 3, "min_length": 8},
    {"num_beams": 3, "length_penalty": 0.0, "num_return_sequences": 3},
    {"num_beams": 2, "length_penalty": 0.7, "early_stopping": "never", "repetition_penalty": 1.2},
    {"num_beams": 3, "renormalize_logits": True, "no_repeat_ngram_size": 1},
]
FILTERS = [
    {"top_k": 0, "min_p": 0.3, "temperature": 1.5},
    {"top_k": 0, "typical_p": 0.15},
    {"top_k": 20, "top_p": 0.9, "min_p": 0.1, "typical_p": 0.5, "temperature": 1.2},
]

ARTICLE = (
    "The town of Marlow Bay opened its new library on Saturday, two years after a flood ruined the old one. "
    "Mayor Ines Okafor said that the building cost 4.5 million dollars and stands three metres above the river. "
    "Children queued for an hour to see the reading room. Some residents complained that the car park is too small."
)
HUB_SOURCES = {
    "google-t5/t5-small": [f"summarize: {ARTICLE}", "translate English to German: The bridge is closed until May."],
    "google/flan-t5-small": [f"summarize: {ARTICLE}", "Write a sentence about a dog that finds a ball."],
}


def outputs_of(model, tokenizer, source, settings):
    inputs = tokenizer(source, return_tensors="pt", return_token_type_ids=False)
    start = 1 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
    eos = torch.tensor(settings.get("eos_token_id", model.generation_config.eos_token_id))
    outputs = []
    # Its cache fails on a T5 with more decoder layers than encoder layers.
    for row in model.generate(**inputs, do_sample=False, use_cache=False, **settings)[:, start:]:
        ends = torch.isin(row, eos).nonzero()
        outputs.append(row[: ends[0, 0] + 1 if len(ends) else None].tolist())
    return outputs


def tiny_cases(name):
    folder = FIXTURES / "models" / name
    model, tokenizer = load_model(folder), transformers.AutoTokenizer.from_pretrained(folder)
    for source in TINY_SOURCES:
        [plain] = outputs_of(model, tokenizer, source, {"max_new_tokens": 16})
        # A random model seldom ends by itself, so a token that it does write is made a second end token.
        eos = [model.generation_config.eos_token_id, plain[len(plain) // 2]]
        bans = {"bad_words_ids": [plain[2:4]], "suppress_tokens": plain[5:6]}
        bans["begin_suppress_tokens"] = [t for t in plain[:2] if t != model.generation_config.forced_bos_token_id]
        for settings in [*({**each, "eos_token_id": eos} for each in SETTINGS), bans, {**bans, "num_beams": 2}]:
            settings = {**settings, "max_new_tokens": 16}
            outputs = outputs_of(model, tokenizer, source, settings)
            yield {"model": name, "source": source, "settings": settings, "outputs": outputs}


def family_cases(name):
    """Greedy and beam search, on a source that is longer than any window."""
    folder = FIXTURES / "models" / name
    model, tokenizer = load_model(folder), transformers.AutoTokenizer.from_pretrained(folder)
    source = " ".join(2 * TINY_SOURCES)
    for beams in (1, 4):
        settings = {"num_beams": beams, "max_new_tokens": 16}
        outputs = outputs_of(model, tokenizer, source, settings)
        yield {"model": name, "source": source, "settings": settings, "outputs": outputs}


def filter_cases():
    """The first tokens that sampling can draw."""
    folder = FIXTURES / "models/llama"
    model, tokenizer = load_model(folder), transformers.AutoTokenizer.from_pretrained(folder)
    inputs = tokenizer(TINY_SOURCES[0], return_tensors="pt", return_token_type_ids=False)
    scored = {"max_new_tokens": 1, "do_sample": True, "output_scores": True, "return_dict_in_generate": True}
    for settings in FILTERS:
        [scores] = model.generate(**inputs, **scored, **settings).scores
        tokens = scores[0].isfinite().nonzero().flatten().tolist()
        yield {"source": TINY_SOURCES[0], "settings": settings, "tokens": tokens}


def hub_cases(name, sources):
    model, tokenizer = load_model(name), transformers.AutoTokenizer.from_pretrained(name)
    for source in sources:
        for beams in (1, 4):
            [ids] = outputs_of(model, tokenizer, source, {"num_beams": beams, "max_new_tokens": 48})
            text = tokenizer.decode(ids, skip_special_tokens=True)
            yield {"model": name, "source": source, "beams": beams, "tokenIds": ids, "text": text}


def write(name, cases):
    (FIXTURES / name).write_text("".join(f"{json.dumps(case)}\n" for case in cases))


with torch.inference_mode():
    write("searches.jsonl", (case for name in ("bart", "flan-t5", "gpt2", "llama") for case in tiny_cases(name)))
    write("family-searches.jsonl", (case for name in FAMILIES for case in family_cases(name)))
    write("filters.jsonl", filter_cases())
    write("hub-outputs.jsonl", (case for name, sources in HUB_SOURCES.items() for case in hub_cases(name, sources)))
