"""Writes packages/decoding/test/fixtures/copying.json: the pointer-generator mixture on the tiny checkpoints, worked
out from the cross-attentions and hidden states that transformers gives.

    python tools/reference/make_copying.py
"""

import json
from pathlib import Path

import torch
import transformers as tf

FIXTURES = Path(__file__).resolve().parents[2] / "packages/decoding/test/fixtures"
MODELS = ["bart", "t5", "flan-t5", "marian"]
SOURCE = "The ferry left the harbour at dawn, and the town was still asleep."
REFERENCE = "the town saw the ferry"


def mixture(model, gate, source, tokens):
    """For each of `tokens`: the gate's inputs, the model's log-probabilities, the copied mass and the mixture's."""
    states = []
    hook = model.get_output_embeddings().register_forward_hook(lambda _, inputs, __: states.append(inputs[0][0]))
    result = model(
        input_ids=torch.tensor([source]),
        decoder_input_ids=torch.tensor([tokens]),
        output_attentions=True,
        output_hidden_states=True,
    )
    hook.remove()
    attention = result.cross_attentions[-1][0].mean(0)
    attended = attention @ result.encoder_last_hidden_state[0]
    inputs = torch.cat([states[0], attended, result.decoder_hidden_states[0][0]], dim=1)
    generate = torch.sigmoid(inputs @ gate[:-1] + gate[-1])[:, None]
    plain = result.logits[0].softmax(-1)
    copied = torch.zeros_like(plain).index_add(1, torch.tensor(source), attention)
    return inputs, plain.log(), copied, (generate * plain + (1 - generate) * copied).log()


def reference_for(name):
    folder = FIXTURES / "models" / name
    model = tf.AutoModelForSeq2SeqLM.from_pretrained(folder, attn_implementation="eager").double().eval()
    tokenizer = tf.AutoTokenizer.from_pretrained(folder)
    width = model.config.d_model
    gate = (torch.randn(3 * width + 1, generator=torch.Generator().manual_seed(0)) / width**0.5).round(decimals=3)
    gate = gate.double()
    source = tokenizer(SOURCE).input_ids
    tokens = [model.generation_config.decoder_start_token_id, *tokenizer(text_target=REFERENCE).input_ids]
    inputs, plain, copied, mixed = mixture(model, gate, source, tokens[:-1])
    rows, targets = torch.arange(len(tokens) - 1), torch.tensor(tokens[1:])
    scored = sorted({*source[:6], *tokens, 50})
    return {
        "model": name,
        "texts": {"source": SOURCE, "reference": REFERENCE},
        "gate": gate.tolist(),
        "source": source,
        "tokens": tokens,
        "lastInputs": inputs[-1].tolist(),
        "plain": plain[rows, targets].tolist(),
        "copied": copied[rows, targets].tolist(),
        "scored": scored,
        "mixed": mixed[:, scored].flatten().tolist(),
        "best": mixed.argmax(-1).tolist(),
    }


def main():
    with torch.no_grad():
        references = [reference_for(name) for name in MODELS]
    rounded = json.loads(json.dumps(references), parse_float=lambda digits: round(float(digits), 6))
    (FIXTURES / "copying.json").write_text(json.dumps(rounded, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
