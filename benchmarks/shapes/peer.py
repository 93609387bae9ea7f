"""llguidance's side of the benchmark. It reads a job from one JSON file, and writes its results to another."""

import json
import sys
import time

import llguidance
import llguidance.hf
import llguidance.numpy
import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

# The spacing that Steerbeam writes. With its default, free white space, llguidance would finish fewer outputs.
SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
BATCH = 30


def matcher_of(vocabulary, schema):
    grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, overrides=SPACING)
    return llguidance.LLMatcher(vocabulary, grammar, log_level=0)


def masks(job, vocabulary, _tokenizer):
    """For each schema, the time to compile it, and for each instance whether it is accepted and each mask's time."""
    mask = llguidance.numpy.allocate_token_bitmask(1, vocabulary.vocab_size)
    address, size = mask.ctypes.data, mask.nbytes
    for row in job["rows"]:
        started = time.perf_counter()
        try:
            matcher = matcher_of(vocabulary, row["schema"])
        except ValueError:
            matcher = None
        compile_ms = 1e3 * (time.perf_counter() - started)
        if matcher is None or matcher.is_error():
            yield None
            continue
        instances = []
        for tokens in row["instances"]:
            own, times, accepted = matcher.deep_copy(), [], True
            for token in tokens:
                started = time.perf_counter()
                own.unsafe_compute_mask_ptr(address, size)
                accepted = own.consume_token(token)
                times.append(1e6 * (time.perf_counter() - started))
                if not accepted:
                    break
            instances.append({"accepted": accepted and own.is_accepting(), "microseconds": times})
        yield {"compileMs": compile_ms, "instances": instances}


@torch.no_grad()
def sample(model, tokenizer, vocabulary, rows):
    matchers = [matcher_of(vocabulary, row["schema"]) for row in rows]
    chats = [[{"role": "user", "content": row["prompt"]}] for row in rows]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
    written = [[] for _ in rows]

    def is_done(at):
        return matchers[at].is_stopped() or len(written[at]) >= rows[at]["limit"]

    def constrain(ids, scores):
        for at in range(len(rows)):
            if ids.shape[1] > prompts.input_ids.shape[1] and not is_done(at):
                written[at].append(int(ids[at, -1]))
                matchers[at].consume_token(written[at][-1])
            allowed = np.zeros(scores.shape[1], dtype=bool)
            if not is_done(at):
                bits = np.frombuffer(matchers[at].compute_bitmask(), dtype=np.uint8)
                allowed = np.unpackbits(bits, bitorder="little")[: scores.shape[1]].astype(bool)
            if not allowed.any():
                allowed[tokenizer.eos_token_id] = True
            scores[at, torch.from_numpy(~allowed)] = -torch.inf
        return scores

    limit = 1 + max(row["limit"] for row in rows)
    model.generate(**prompts, do_sample=True, top_k=50, max_new_tokens=limit, logits_processor=[constrain])
    return [
        tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False) for tokens in written
    ]


def outputs(job, vocabulary, tokenizer):
    """For each row, the text that the model has sampled by its limit."""
    torch.manual_seed(0)
    torch.set_num_threads(job["threads"])
    model = AutoModelForCausalLM.from_pretrained(job["model"], dtype=torch.float32)
    for at in range(0, len(job["rows"]), BATCH):
        yield from sample(model, tokenizer, vocabulary, job["rows"][at : at + BATCH])


def main(part, job_path, results_path):
    with open(job_path, encoding="utf-8") as file:
        job = json.load(file)
    tokenizer = AutoTokenizer.from_pretrained(job["model"], padding_side="left")
    results = {"masks": masks, "outputs": outputs}[part](job, llguidance.hf.from_tokenizer(tokenizer), tokenizer)
    with open(results_path, "w", encoding="utf-8") as file:
        json.dump(list(results), file)


if __name__ == "__main__":
    main(*sys.argv[1:])
