"""Each kind of product's share of the divergence of int8 from fp32, to find where more bits would pay.

    python tools/checks/shares.py facebook/bart-large-cnn data/xsum/test.jsonl

The KL divergence that a small error causes is half its square under the Fisher information. One backward pass from
noise with that covariance gives a gradient for every product at once. Rounding is modelled on packed_matrix.cc and
linear.inc.h. Figures are millionths of a nat a token.
"""

import argparse
import json
import re
from collections import defaultdict
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

TOKENS = 320
COLUMNS = ("weights, with no spikes", "weights", "inputs")


def evened(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The centred weights over their columns' scales, and those scales."""
    centred = weight - weight.mean(0)
    scales = (centred / centred.abs().amax(1, keepdim=True)).square().mean(0).sqrt().clamp_min(1e-10)
    return centred / scales, scales


def without_spikes(weight: Tensor) -> Tensor:
    peaks, places = evened(weight)[0].abs().topk(33, 1)
    ranks, price = torch.arange(33), peaks[:, 0].median() ** 2
    while (counts := (peaks.square() + price * ranks).argmin(1)).sum() > 16 + weight.numel() // 16384:
        price = price * 1.5
    return weight.masked_fill(torch.zeros_like(weight, dtype=torch.bool).scatter(1, places, ranks < counts[:, None]), 0)


def rounding_error(values: Tensor, ranges: Tensor) -> Tensor:
    step = ranges.clamp_min(1e-20) / 127
    return (values / step).round() * step - values


def weight_error(weight: Tensor) -> Tensor:
    even, scales = evened(weight)
    return rounding_error(even, even.abs().amax(1, keepdim=True)) * scales


def input_error(rows: Tensor) -> Tensor:
    largest = rows.abs().topk(rows.shape[1] // 64 + 1, 1).values
    halvings = (largest[:, :1] / largest[:, -1:].clamp_min(1e-20)).log2().floor().clamp(0, 6)
    return rounding_error(rows, largest[:, :1] / 2**halvings)


def harm(weight: Tensor, passes: list[tuple[Tensor, Tensor]]) -> Tensor:
    """A weight's error is the same for every token, so its effects add before they are squared."""
    kept = without_spikes(weight)
    errors, (even, scales) = [weight_error(weight), weight_error(kept)], evened(kept)
    total = torch.zeros(len(COLUMNS))
    for rows, gradient in passes:
        by_weight = gradient.T @ rows
        of_inputs = ((gradient @ even) * input_error(rows * scales)).square().sum()
        total += torch.stack([*((error * by_weight).sum(1).square().sum() for error in errors), of_inputs])
    return total / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path, help="JSON Lines with source and reference")
    parser.add_argument("--count", type=int, default=4)
    args = parser.parse_args()

    torch.manual_seed(0)
    two_parts = AutoConfig.from_pretrained(args.model).is_encoder_decoder
    loader = AutoModelForSeq2SeqLM if two_parts else AutoModelForCausalLM
    model = loader.from_pretrained(args.model, dtype=torch.float32).eval().requires_grad_(False)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    passes: dict[torch.nn.Module, list[tuple[Tensor, Tensor]]] = defaultdict(list)

    def watch(module: torch.nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        rows = inputs[0].detach()[0]
        output.requires_grad_().register_hook(lambda gradient: passes[module].append((rows, gradient[0].clone())))

    products = {name: module for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)}
    for module in products.values():
        module.register_forward_hook(watch)
    tokens = 0
    with args.data.open() as lines:
        for row in map(json.loads, islice(lines, args.count)):
            given = dict(tokenizer(row["source"], return_tensors="pt", truncation=True, max_length=TOKENS))
            if two_parts:
                given["labels"] = tokenizer(text_target=row["reference"], return_tensors="pt").input_ids
            logits = model(**given).logits[0]
            probabilities = logits.detach().softmax(-1)
            noise = torch.randn_like(probabilities) * probabilities.sqrt()
            logits.backward(noise - probabilities * noise.sum(-1, keepdim=True))
            tokens += len(logits)

    kinds: dict[str, Tensor] = defaultdict(lambda: torch.zeros(len(COLUMNS)))
    for name, module in products.items():
        kinds[re.sub(r"\.\d+", "", name)] += harm(module.weight, passes[module]) * 1e6 / tokens
    kinds["all"] = torch.stack(list(kinds.values())).sum(0)
    print(f"| product | {' | '.join(COLUMNS)} |\n|{' --- |' * (1 + len(COLUMNS))}")
    for kind, figures in kinds.items():
        print(f"| {kind} | {' | '.join(f'{figure:.0f}' for figure in figures.tolist())} |")


if __name__ == "__main__":
    main()
