"""Writes what transformers' generate() gives for the tiny BART with each multilingual tokenizer, used as documented.

    python tools/reference/make_translations.py

Run it again after either fixture is rewritten. It writes `packages/decoding/test/fixtures/translations.jsonl`.
"""

import json

import torch
import transformers as tf
from make_tiny_models import FIXTURES

SOURCE = "The ferry left at dawn."
# A tokenizer's fixture, and for each pair the ordinary codes and then the model's own.
PAIRS = {
    "mbart-spiece": [("en", "de", "en_XX", "de_DE"), ("ja_XX", "zh", "ja_XX", "zh_CN")],
    "mbart": [(None, "en-GB", None, "en_XX")],
    "mbart50": [("hi", "fr", "hi_IN", "fr_XX"), ("zh-TW", "sl_SI", "zh_CN", "sl_SI")],
    "m2m100": [("deu", "pt-BR", "de", "pt"), ("sr-Latn", "nb", "sr", "no")],
    "nllb": [("en", "de", "eng_Latn", "deu_Latn"), ("ar", "fuv_Latn", "arb_Arab", "fuv_Latn")],
    "nllb-legacy": [(None, "acm_Arab", None, "acm_Arab")],
}


def records(name, pairs):
    tokenizer = tf.AutoTokenizer.from_pretrained(FIXTURES / "tokenizers" / name)
    model = tf.BartForConditionalGeneration.from_pretrained(FIXTURES / "models/bart").eval()
    # Steerbeam never writes the unknown token in a translation, and this model has more tokens than its tokenizer.
    size = max(tokenizer.get_vocab().values()) + 1
    suppressed = [tokenizer.unk_token_id, *range(size, model.config.vocab_size)]
    settings = {"decoder_start_token_id": 2, "eos_token_id": 2, "max_length": 14, "suppress_tokens": suppressed}
    model.generation_config = tf.GenerationConfig(pad_token_id=1, **settings)
    outputs = []
    for source, target, own_source, own_target in pairs:
        if own_source:
            tokenizer.src_lang = own_source
        token = tokenizer.get_lang_id(own_target) if name == "m2m100" else tokenizer.convert_tokens_to_ids(own_target)
        starts = isinstance(tokenizer, tf.MBartTokenizer)
        inputs = tokenizer(SOURCE, return_tensors="pt")
        for beams in (1, 3):
            language = {"decoder_start_token_id" if starts else "forced_bos_token_id": token}
            ids = model.generate(**inputs, num_beams=beams, **language)
            steps = model(**inputs, decoder_input_ids=ids[:, :-1]).logits.log_softmax(-1).gather(2, ids[:, 1:, None])
            options = {"to": target, "beams": beams} | ({"from": source} if source else {})
            outputs.append(
                {
                    "options": options,
                    "tokenIds": ids[0, 1:].tolist(),
                    "text": tokenizer.decode(ids[0], skip_special_tokens=True),
                    "logProb": round(steps[0, 0 if starts else 1 :].sum().item(), 5),
                }
            )
    return {"name": name, "class": type(tokenizer).__name__, "settings": settings, "source": SOURCE, "outputs": outputs}


@torch.no_grad()
def main():
    tf.logging.set_verbosity_error()
    tf.logging.disable_progress_bar()
    lines = [json.dumps(records(name, pairs), separators=(",", ":")) for name, pairs in PAIRS.items()]
    (FIXTURES / "translations.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
