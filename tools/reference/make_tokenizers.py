"""Writes a tiny tokenizer of each class and form, and what transformers' AutoTokenizer makes of awkward texts.

    python tools/reference/make_tokenizers.py

Tokenizers go to `packages/decoding/test/fixtures/tokenizers/`, each with an `expected.json`. The same record for the
tokenizers of some hub models goes to `packages/decoding/test/hub/fixtures/tokenizers.jsonl`.
"""

import contextlib
import io
import json
import shutil
import tempfile
from pathlib import Path

import sentencepiece
import transformers as tf
from make_tiny_models import FIXTURES, LETTERS, TEXT, deberta_pieces
from tokenizers import AddedToken, BertWordPieceTokenizer, ByteLevelBPETokenizer

HUB_MODELS = [
    "facebook/bart-large-cnn",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "dslim/bert-base-NER",
    "sentence-transformers/all-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "cross-encoder/nli-deberta-v3-small",
]
TEXTS = [
    "",
    " ",
    "The ferry left at dawn.",
    "  two spaces,  a\ttab,\r\n\nnew lines and a last space ",
    "Zo\u00eb and Zoe\u0308 don't pay $1,234.50 , do they ?",
    "\ufb01ne\u00a0print\u2026 \u201cquoted\u201d \u00bd \uff21\u200b\ufeff\x00!",
    "\u6771\u4eac \U0001f680\U0001f44d\U0001f3fd {x} C++ \u2581low",
    "a <ship> and a<ship>b, the Harbour Master __proto__ constructor",
    ">>de<< The ferry",
    ">>xx<<The ferry >>de<<",
]
PAIR = ("The ferry left the harbour at dawn, and the town was asleep.", "Is that the lighthouse?")
CHATS = [{"user": " Is it cold?\n"}, {"system": "Be kind.", "user": "Zo\u00eb left."}]
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}\n[{{ message.role | upper }}] {{ message.content | trim }}"
    "{{ eos_token }}{% endfor %}{% if add_generation_prompt %}Answer:{% endif %}"
)
GERMAN = (
    "Die F\u00e4hre verlie\u00df den Hafen, und die Stadt schlief noch. Der Leuchtturm ist rot und die Insel klein."
)
# A short character map, where SentencePiece's own would add 240 kB to each fixture.
CHARACTER_MAP = "FB01\t66 69\nA0\t20\n9\t20\nA\t20\nD\t20\n2026\t2E 2E 2E\nFF21\t41\n200B\t20\nFEFF\t20\n2581\t20\n"


def train_pieces(path, text=TEXT, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*text.splitlines(), " ".join(LETTERS)]),
        model_writer=model,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **{"vocab_size": 160, "normalization_rule_tsv": "characters.tsv", **options},
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(index) for index in range(len(processor))]


def write_json(path, value):
    path.write_text(json.dumps(value, separators=(",", ":")) + "\n")


def start(name, model_type, **config):
    folder = FIXTURES / "tokenizers" / name
    folder.mkdir(parents=True)
    write_json(folder / "config.json", {"model_type": model_type})
    if config:
        write_json(folder / "tokenizer_config.json", config)
    return folder


def byte_pairs(folder, *special_tokens):
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([TEXT], vocab_size=320, special_tokens=list(special_tokens), show_progress=False)
    tokenizer.save_model(str(folder))
    return folder


def word_pieces(folder):
    tokenizer = BertWordPieceTokenizer(lowercase=False)
    tokenizer.train_from_iterator([TEXT, " ".join(f"{c} a{c}" for c in LETTERS)], vocab_size=260, show_progress=False)
    tokenizer.save_model(str(folder))


def resave(folder, target=None, added=(), template=None, **options):
    """As transformers 5 saves it: a `tokenizer.json` and none of the older files."""
    tokenizer = tf.AutoTokenizer.from_pretrained(folder, **options)
    tokenizer.add_tokens(list(added))
    tokenizer.chat_template = template
    if target is None:
        for path in folder.iterdir():
            if path.name != "config.json":
                path.unlink()
    target = target or folder
    tokenizer.save_pretrained(target)
    write_json(target / "tokenizer.json", json.loads((target / "tokenizer.json").read_text()))


def write_tokenizers():
    added = ["<ship>", AddedToken("Harbour Master", lstrip=True, single_word=True)]
    bart = byte_pairs(start("bart-merges", "bart"), "<s>", "<pad>", "</s>", "<unk>", "<mask>")
    resave(bart, start("roberta-prefixed", "roberta"), added, add_prefix_space=True)

    gpt2 = byte_pairs(start("gpt2-merges", "gpt2", add_bos_token=True), "<|endoftext|>")
    write_json(gpt2 / "added_tokens.json", {"<pad>": 320, "<ship>": 321})
    write_json(gpt2 / "special_tokens_map.json", {"pad_token": "<pad>"})

    # Its file splits words as GPT-2 does and its config names the wrong class. transformers heeds neither.
    qwen2 = byte_pairs(start("qwen2", "qwen2"), "<|endoftext|>", "<|im_start|>")
    resave(qwen2, added=added, bos_token="<|im_start|>")
    file = json.loads((qwen2 / "tokenizer.json").read_text())
    words = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True, "use_regex": True}
    write_json(qwen2 / "tokenizer.json", file | {"normalizer": None, "pre_tokenizer": words})
    config = json.loads((qwen2 / "tokenizer_config.json").read_text())
    changes = {"tokenizer_class": "LlamaTokenizer", "chat_template": CHAT_TEMPLATE}
    write_json(qwen2 / "tokenizer_config.json", config | changes)

    for name, legacy in (("llama", False), ("llama-legacy", True)):
        llama = start(name, "llama", tokenizer_class="LlamaTokenizer", legacy=legacy, add_bos_token=True)
        train_pieces(llama / "tokenizer.model", model_type="bpe", byte_fallback=True, vocab_size=400)
        resave(llama, added=added, template=CHAT_TEMPLATE)

    t5 = start("t5-spiece", "t5", extra_ids=4, model_max_length=512)
    train_pieces(t5 / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    resave(t5, start("t5", "t5"), added)

    xlm_roberta = start("xlm-roberta", "xlm-roberta")
    train_pieces(xlm_roberta / "sentencepiece.bpe.model")
    resave(xlm_roberta)

    distilbert = start("distilbert-vocab", "distilbert")
    word_pieces(distilbert)
    resave(distilbert, start("bert-cased", "bert"), added, do_lower_case=False)

    for name, separate in (("marian", False), ("marian-separate", True)):
        marian = start(name, "marian", source_lang="en", target_lang="de", separate_vocabs=separate)
        source, target = train_pieces(marian / "source.spm"), train_pieces(marian / "target.spm", GERMAN)
        vocabularies = (
            {"vocab.json": source, "target_vocab.json": target} if separate else {"vocab.json": source + target}
        )
        for file, pieces in vocabularies.items():
            ordered = ["</s>", "<unk>", "<pad>", *sorted({*pieces, ">>de<<"} - {"<s>", "</s>", "<unk>"})]
            write_json(marian / file, {piece: index for index, piece in enumerate(ordered)})


def write_deberta_tokenizers():
    changed = {"do_lower_case": True, "split_by_punct": True, "add_prefix_space": False}
    for name, options in (("deberta-v2", {}), ("deberta-v2-split", changed)):
        folder = start(name, "deberta-v2")
        deberta_pieces(**options).save_pretrained(folder)
        resave(folder, added=["<ship>"])


def expectations(name):
    tokenizer = tf.AutoTokenizer.from_pretrained(name)

    def decode(ids):
        return tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    def single(text):
        ids, written = tokenizer(text)["input_ids"], tokenizer(text_target=text)["input_ids"]
        return {"text": text, "ids": ids, "decoded": decode(written)} | ({} if written == ids else {"written": written})

    def pair(first, second, limit):
        encoding = tokenizer(first, second, return_token_type_ids=True, truncation=True, max_length=limit)
        return {"text": first, "pair": second, "maxTokens": limit, **encoding}

    def chat(turns):
        messages = [{"role": role, "content": content} for role, content in turns.items()]
        return {"turns": turns, "ids": tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]}

    # A model may write tokens in an order that no text encodes to.
    size = len(getattr(tokenizer, "target_encoder", range(tokenizer.vocab_size)))
    scattered = [index * 7919 % size for index in range(40)]
    pairs = [
        pair(*PAIR, 200),
        pair(*PAIR, 15),
        pair(*PAIR[::-1], 15),
        pair(PAIR[0], PAIR[0], 14),
        pair(PAIR[0], None, 6),
    ]
    if isinstance(tokenizer, tf.MarianTokenizer):
        # A translator reads one text, and its tokenizer's pairs follow rules of their own.
        pairs = [row for row in pairs if row["pair"] is None]
    return {
        "specials": {token: tokenizer.convert_tokens_to_ids(token) for token in tokenizer.all_special_tokens[:8]},
        "texts": [single(text) for text in TEXTS],
        "scattered": {"ids": scattered, "decoded": decode(scattered)},
        "pairs": [{key: value for key, value in row.items() if key != "attention_mask"} for row in pairs],
        "chats": [chat(turns) for turns in CHATS] if tokenizer.chat_template else [],
        "target": {
            "text": GERMAN[:30],
            "ids": tokenizer(text_target=GERMAN[:30], add_special_tokens=False)["input_ids"],
        },
    }


def main():
    tf.logging.set_verbosity_error()
    shutil.rmtree(FIXTURES / "tokenizers", ignore_errors=True)
    # SentencePiece writes the character map's path into its models, so the path is a relative one.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("characters.tsv").write_text(CHARACTER_MAP)
        write_tokenizers()
    write_deberta_tokenizers()
    for folder in sorted((FIXTURES / "tokenizers").iterdir()):
        write_json(folder / "expected.json", expectations(folder))
    hub = FIXTURES.parent / "hub/fixtures/tokenizers.jsonl"
    hub.parent.mkdir(parents=True, exist_ok=True)
    records = [json.dumps({"model": name, **expectations(name)}, separators=(",", ":")) for name in HUB_MODELS]
    hub.write_text("\n".join(records) + "\n")


if __name__ == "__main__":
    main()
