"""Fine-tunes an encoder-decoder checkpoint on a JSONL file, on a CPU, and saves a folder that --model takes."""

import argparse
import itertools
import json
import math
import random
import sys
import time
from pathlib import Path

import torch
from batching import IGNORED, batches, encode, read_pairs
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, get_linear_schedule_with_warmup

WARM_UP_SHARE = 0.05
REPORTS = 20


def positive(kind):
    def parse(text):
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError("must be above 0")
        return kind(text)

    parse.__name__ = kind.__name__
    return parse


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--input", required=True, help="training rows")
    add("--output", required=True, type=Path, help="a new folder for the checkpoint")
    add("--validation", help="rows whose loss is reported before and after")
    add("--model", default="google/flan-t5-small", help="the checkpoint to start from")
    add("--template", default="{source}", help="the model's input, from a row's fields")
    add("--target", default="reference", help="the field to learn")
    add("--epochs", type=positive(float), default=1, help="passes over the rows; may be a fraction")
    add("--batch", type=positive(int), default=16, help="rows a step")
    add("--learning-rate", type=positive(float), default=5e-4, help="the peak rate")
    add("--max-source-tokens", type=positive(int), default=256, help="longer sources are cut")
    add("--max-target-tokens", type=positive(int), default=256, help="longer targets are cut")
    add("--threads", type=positive(int), default=torch.get_num_threads(), help="CPU threads")
    add("--seed", type=int, default=0, help="fixes the order of the rows")
    arguments = parser.parse_args()
    if arguments.output.exists() and (arguments.output.is_file() or any(arguments.output.iterdir())):
        parser.error(f"{arguments.output} already holds something. Name a new folder.")
    return arguments


@torch.no_grad()
def mean_loss(model, validation):
    """The mean loss per target token, in nats."""
    total = tokens = 0
    for batch in validation:
        count = int((batch["labels"] != IGNORED).sum())
        total += float(model(**batch, use_cache=False).loss) * count
        tokens += count
    return round(total / tokens, 4) if tokens else None


def train(model, stream, steps, learning_rate):
    # The two vocabulary tables are about half of a small model, and a few thousand rows do little for them.
    model.get_input_embeddings().requires_grad_(False)
    model.get_output_embeddings().requires_grad_(False)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, lr=learning_rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, math.ceil(WARM_UP_SHARE * steps), steps)
    started, losses = time.monotonic(), []
    for step, batch in enumerate(itertools.islice(stream, steps), 1):
        loss = model(**batch, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if step % math.ceil(steps / REPORTS) == 0 or step == steps:
            left = (time.monotonic() - started) / step * (steps - step) / 60
            print(f"step {step}/{steps}: loss {sum(losses) / len(losses):.3f}, {left:.0f} min left", file=sys.stderr)
            losses.clear()


def main():
    arguments = parse_arguments()
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    order = random.Random(arguments.seed)
    try:
        pairs = read_pairs(arguments.input, arguments.template, arguments.target)
        held_out = arguments.validation and read_pairs(arguments.validation, arguments.template, arguments.target)
        tokenizer = AutoTokenizer.from_pretrained(arguments.model)
        # In evaluation mode, so with no dropout: on a CPU its random numbers take much of a step.
        model = AutoModelForSeq2SeqLM.from_pretrained(arguments.model, dtype=torch.float32).eval()
    except (OSError, ValueError) as error:
        sys.exit(str(error))

    limits = (tokenizer, arguments.max_source_tokens, arguments.max_target_tokens)
    layout = (arguments.batch, tokenizer.pad_token_id, order)
    examples = encode(pairs, *limits)
    validation = list(batches(encode(held_out, *limits), *layout)) if held_out else []
    steps = math.ceil(arguments.epochs * len(examples) / arguments.batch)

    before = mean_loss(model, validation)
    train(
        model,
        (batch for _ in itertools.count() for batch in batches(examples, *layout)),
        steps,
        arguments.learning_rate,
    )
    model.save_pretrained(arguments.output)
    tokenizer.save_pretrained(arguments.output)
    record = {
        "settings": {
            name: value for name, value in vars(arguments).items() if name not in ("input", "output", "validation")
        },
        "rows": len(examples),
        "steps": steps,
        "validationLoss": {"before": before, "after": mean_loss(model, validation)},
        "cpuMinutes": round(time.process_time() / 60, 1),
    }
    (arguments.output / "finetune.json").write_text(json.dumps(record, indent=2) + "\n")
    print(json.dumps(record))


if __name__ == "__main__":
    main()
