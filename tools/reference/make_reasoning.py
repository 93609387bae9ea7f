"""Writes packages/decoding/test/fixtures/reasoning: the prompts that transformers makes with the templates there, and
what it generates with the tiny Llama once two of that model's tokens are renamed <think> and </think>.

    python tools/reference/make_reasoning.py
"""

import itertools
import json
from datetime import datetime
from pathlib import Path
from unittest import mock

import torch
import transformers as tf

FIXTURES = Path(__file__).resolve().parents[2] / "packages/decoding/test/fixtures"
LLAMA, FOLDER = FIXTURES / "models/llama", FIXTURES / "reasoning"
TODAY = datetime(2025, 3, 7, 12)
WORDS = ["ferry", "rain", "town", "boats", "noon", "deck", "port", "people"]
# More than the thinking takes, so that half of the limit is enough for that.
ANSWER = 14

ASKED = {"role": "user", "content": " the rain\n"}
CONVERSATION = [
    {"role": "system", "content": "be brief"},
    {"role": "user", "content": "when?"},
    {"role": "assistant", "content": "<think>\nhm\n</think>\n\nat noon "},
    ASKED,
]
CHATS = [
    ([ASKED], {}),
    (CONVERSATION, {"enable_thinking": False}),
    ([ASKED], {"tools": [{"name": "é", "takes": [1, None]}], "documents": [{"text": "a"}]}),
]


def prompt_of(tokenizer, messages, template="qwen3", **variables):
    text = (FOLDER / f"templates/{template}.jinja").read_text()
    options = {"chat_template": text, "add_generation_prompt": True, "return_dict": False}
    return tokenizer.apply_chat_template(messages, **options, **variables)


def continuation(model, ids, count, **options):
    return model.generate(torch.tensor([ids]), max_new_tokens=count, do_sample=False, **options)[0, len(ids) :].tolist()


def find_markers(model, tokenizer):
    """A source, the first token that the model writes for it, and one that it first writes a little later."""
    for words in itertools.permutations(WORDS, 3):
        messages = [{"role": "user", "content": " ".join(words)}]
        prompt = prompt_of(tokenizer, messages)
        written = continuation(model, prompt, 12)
        pieces = tokenizer.convert_ids_to_tokens(written)
        fresh = [at for at, id in enumerate(written) if len(pieces[at] or "") > 1 and id not in prompt + written[:at]]
        if len(written) == 12 and fresh[:1] == [0] and 5 <= fresh[-1] < 11:
            return messages, written[0], written[fresh[-1]]
    raise RuntimeError("No source suits.")


def renamed(markers):
    """The Llama's tokenizer, with the markers as added tokens that are not special, as Qwen3's are."""
    file = json.loads((LLAMA / "tokenizer.json").read_text())
    vocabulary = file["model"]["vocab"]
    gone = {piece for piece, id in vocabulary.items() if id in markers}
    file["model"]["vocab"] = {markers.get(id, piece): id for piece, id in vocabulary.items()}
    file["model"]["merges"] = [pair for pair in file["model"]["merges"] if not gone & {*pair, "".join(pair)}]
    first = file["added_tokens"][0]
    file["added_tokens"] += [{**first, "id": id, "content": text, "special": False} for id, text in markers.items()]
    path = FOLDER / "tokenizer.json"
    path.write_text(json.dumps(file, ensure_ascii=False, separators=(",", ":")) + "\n")
    return tf.TokenizersBackend(tokenizer_file=str(path), bos_token="<|im_start|>", eos_token="<|im_end|>")


@torch.inference_mode()
def main():
    model = tf.AutoModelForCausalLM.from_pretrained(LLAMA).eval()
    messages, opener, closer = find_markers(model, tf.AutoTokenizer.from_pretrained(LLAMA))
    tokenizer = renamed({opener: "<think>", closer: "</think>"})
    prompt = prompt_of(tokenizer, messages)
    written = continuation(model, prompt, 12)
    thought = written[: written.index(closer) + 1]
    assert tokenizer.decode(written[len(thought)]).strip(), "The answer must begin at once."
    opened = prompt_of(tokenizer, messages, opened=True)
    cut = continuation(model, opened, 3)
    assert closer not in cut
    start = {"begin_suppress_tokens": [opener, closer]}
    after_cut = opened + cut + tokenizer.encode("</think>\n\n", add_special_tokens=False)
    with mock.patch("transformers.utils.chat_template_utils.datetime", mock.Mock(now=lambda: TODAY)):
        prompts = [
            {"template": path.stem, "messages": turns, "variables": variables, "ids": ids}
            for path in sorted((FOLDER / "templates").iterdir())
            for turns, variables in CHATS
            for ids in [prompt_of(tokenizer, turns, path.stem, **variables)]
        ]
    expected = {
        "source": messages[0]["content"],
        "promptTokens": len(prompt),
        "thinking": {"text": tokenizer.decode(thought[1:-1]).rstrip("\ufffd").strip(), "tokens": len(thought)},
        "greedy": continuation(model, prompt + thought, ANSWER, **start),
        "beams": continuation(model, prompt + thought, ANSWER, num_beams=4, **start),
        "turnedOff": continuation(model, prompt_of(tokenizer, messages, enable_thinking=False), ANSWER),
        "cut": {"text": tokenizer.decode(cut).strip(), "answer": continuation(model, after_cut, 3, **start)},
        "today": TODAY.isoformat(),
        "prompts": prompts,
    }
    (FOLDER / "expected.json").write_text(json.dumps(expected, ensure_ascii=False, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
