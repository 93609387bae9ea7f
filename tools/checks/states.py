"""The second half of states.ts: python states.py MODEL FOLDER THREADS"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

LARGEST_GAP = 1e-4
LEAST_AGREEMENT = 0.97


def best_tokens(model, ids, states):
    """What the model's own head makes of `states`, which take the place of its encoder's."""

    def replace(_module, _inputs, output):
        output.last_hidden_state = states[None]
        return output

    with model.base_model.register_forward_hook(replace):
        return model(ids[None, :1]).logits[0].argmax(-1)


@torch.inference_mode()
def main(name, folder, threads):
    torch.set_num_threads(int(threads))
    model = AutoModelForMaskedLM.from_pretrained(name, dtype=torch.float32).eval()
    texts = [torch.tensor(ids) for ids in json.loads(Path(folder, "ids.json").read_text())]
    expected = torch.cat([model.base_model(ids[None]).last_hidden_state[0] for ids in texts])
    exact, rounded = (
        torch.from_numpy(np.fromfile(Path(folder, file), np.float32)).view_as(expected) for file in ("fp32", "int8")
    )
    masked = torch.cat(texts) == AutoTokenizer.from_pretrained(name).mask_token_id
    theirs, ours, in_int8 = (best_tokens(model, texts[0], each[masked]) for each in (expected, exact, rounded))
    gap = ((exact - expected).norm() / expected.norm()).item()
    agreement = (ours == in_int8).float().mean().item()
    print(f"fp32: a relative error of {gap:.1e}, and {(ours == theirs).sum()} of {len(ours)} masked tokens as theirs")
    print(f"int8: {agreement:.1%} of them as fp32's")
    sys.exit(not (gap < LARGEST_GAP and agreement >= LEAST_AGREEMENT))


if __name__ == "__main__":
    main(*sys.argv[1:])
