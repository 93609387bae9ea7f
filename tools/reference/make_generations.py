"""Writes transformers' greedy and 4-beam outputs for real inputs: the reference of `tools/checks/parity.ts`.

    python tools/reference/make_generations.py --model google-t5/t5-small --input data/cnndm/test.jsonl \\
        --template "summarize: {source}" --max-new-tokens 64 --output build/reference/t5-small.jsonl
"""

import argparse
import itertools
import json
from pathlib import Path

import torch
import transformers


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--input", type=Path, required=True, help="JSONL with an id in each row")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--template", default="{source}")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--max-source-tokens", type=int, default=512)
    parser.add_argument("--max-new-tokens", type=int, help="default: the checkpoint's own limit")
    parser.add_argument("--chat", action="store_true", help="wrap each source in the chat template")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    return parser.parse_args()


def load_model(name):
    config = transformers.AutoConfig.from_pretrained(name)
    family = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    return family.from_pretrained(name, dtype=torch.float32).eval()


def tokenize(tokenizer, source, arguments):
    if arguments.chat:
        turns = [{"role": "user", "content": source}]
        return tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt", return_dict=True)
    return tokenizer(source, truncation=True, max_length=arguments.max_source_tokens, return_tensors="pt")


@torch.inference_mode()
def main():
    arguments = parse_arguments()
    torch.set_num_threads(arguments.threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    model = load_model(arguments.model)
    limit = {} if arguments.max_new_tokens is None else {"max_new_tokens": arguments.max_new_tokens}
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    with arguments.input.open(encoding="utf-8") as rows, arguments.output.open("w", encoding="utf-8") as output:
        for row in map(json.loads, itertools.islice(rows, arguments.count)):
            source = arguments.template.format(**row)
            inputs = tokenize(tokenizer, source, arguments)
            start = 1 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
            for beams in (1, 4):
                ids = model.generate(**inputs, num_beams=beams, do_sample=False, **limit)[0, start:].tolist()
                options = {"beams": beams, "maxNewTokens": arguments.max_new_tokens, "chat": arguments.chat or None}
                record = {
                    "model": arguments.model,
                    "transformers": transformers.__version__,
                    "id": row["id"],
                    "source": source,
                    "options": {name: value for name, value in options.items() if value is not None},
                    "tokenIds": ids,
                    "text": tokenizer.decode(ids, skip_special_tokens=True),
                }
                print(json.dumps(record), file=output, flush=True)


if __name__ == "__main__":
    main()
