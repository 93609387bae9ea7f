"""Writes a tiny tokenizer of each class and form, and what transformers' AutoTokenizer makes of awkward texts.

    python tools/reference/make_tokenizers.py [NAME...]

Tokenizers go to `packages/decoding/test/fixtures/tokenizers/`, each with an `expected.json`. The same record for the
tokenizers of some hub models goes to `packages/decoding/test/hub/fixtures/tokenizers.jsonl`.
With names, of fixtures or of hub models, only those are written: training breaks ties at random.
"""

import contextlib
import io
import json
import shutil
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from unittest import mock

import sentencepiece
import transformers as tf
from make_tiny_models import FIXTURES, LETTERS, TEXT, deberta_pieces
from tokenizers import AddedToken, BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer, normalizers, processors
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M_CODES
from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART_50_CODES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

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
    "answerdotai/ModernBERT-base",
    "HuggingFaceTB/SmolLM3-3B",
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
CHAT_DATE = datetime(2026, 12, 30)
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
    folder = Path(name)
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


def edit_json(path, **changes):
    write_json(path, json.loads(path.read_text()) | changes)


def write_decoder_tokenizers():
    """Mistral, Phi-3 and ModernBERT name a class that transformers ignores. The others here name none."""
    qwen3 = byte_pairs(start("qwen3", "qwen3", chat_template=CHAT_TEMPLATE), "<|endoftext|>")
    write_json(qwen3 / "added_tokens.json", {"<ship>": 320})

    pieces = {"model_type": "bpe", "byte_fallback": True, "vocab_size": 400}
    for name in ("mistral", "phi3"):
        folder = start(name, "llama", tokenizer_class="LlamaTokenizer", add_bos_token=name == "mistral")
        train_pieces(folder / "tokenizer.model", **pieces)
        resave(folder, added=[AddedToken("<ship>", rstrip=True, normalized=False)], template=CHAT_TEMPLATE)
        write_json(folder / "config.json", {"model_type": name})
        # As Llama 2's: a space goes before each run of text, whether or not it has one.
        steps = [
            {"type": "Prepend", "prepend": "\u2581"},
            {"type": "Replace", "pattern": {"String": " "}, "content": "\u2581"},
        ]
        edit_json(folder / "tokenizer.json", normalizer={"type": "Sequence", "normalizers": steps}, pre_tokenizer=None)

    gemma = start("gemma3", "gemma3_text", chat_template=CHAT_TEMPLATE, extra_special_tokens={"boi_token": "<image>"})
    names = {"bos_piece": "<bos>", "eos_piece": "<eos>", "pad_id": 0, "eos_id": 1, "bos_id": 2, "unk_id": 3}
    whole = ["<mask>", "<image>", "\n", "\n\n", "\u2581\u2581"]
    vocab = train_pieces(Path("gemma.model"), user_defined_symbols=whole, **pieces, **names)
    vocab = {piece: index for index, piece in enumerate(vocab)}
    tokenizer = tf.GemmaTokenizer(vocab, tf.tokenization_utils_base.generate_merges(vocab), add_bos_token=True)
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in whole[2:]])
    # With no decoder in the file, only the class can supply one.
    write_json(gemma / "tokenizer.json", json.loads(tokenizer.backend_tokenizer.to_str()) | {"decoder": None})

    modernbert = start(
        "modernbert", "modernbert", tokenizer_class="BertTokenizer", cls_token="[CLS]", sep_token="[SEP]"
    )
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([TEXT], vocab_size=320, show_progress=False)
    tokenizer = Tokenizer.from_str(tokenizer.to_str())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_tokens(["  "])
    tokenizer.add_special_tokens(["[CLS]", "[SEP]"])
    ids = [(token, tokenizer.token_to_id(token)) for token in ("[CLS]", "[SEP]")]
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]", ids)
    write_json(modernbert / "tokenizer.json", json.loads(tokenizer.to_str()))


def write_translator_tokenizers():
    """With the files that these models are published with, which for most is a SentencePiece model alone."""
    like_t5 = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    mt5 = start("mt5", "mt5", extra_ids=0)
    train_pieces(mt5 / "spiece.model", byte_fallback=True, vocab_size=420, user_defined_symbols=["<ship>"], **like_t5)

    pegasus = start("pegasus-spiece", "pegasus")
    train_pieces(pegasus / "spiece.model", user_defined_symbols=["<n>"], **like_t5)
    short = start("pegasus", "pegasus", offset=6, mask_token="<mask_2>", mask_token_sent="<mask_1>")
    shutil.copy(pegasus / "spiece.model", short)
    resave(short, added=["<ship>"])

    mbart = start("mbart-spiece", "mbart")
    train_pieces(mbart / "sentencepiece.bpe.model")
    resave(mbart, start("mbart", "mbart"), src_lang="ro_RO")

    mbart50 = start("mbart50", "mbart", language_codes="ML50", src_lang=None)
    edit_json(mbart50 / "config.json", tokenizer_class="MBart50Tokenizer")
    write_json(mbart50 / "special_tokens_map.json", {"additional_special_tokens": MBART_50_CODES})
    shutil.copy(mbart / "sentencepiece.bpe.model", mbart50)

    m2m = start("m2m100", "m2m_100", src_lang=None)
    pieces = train_pieces(m2m / "sentencepiece.bpe.model", model_type="bpe", vocab_size=220)
    # Its vocabulary has an order of its own, lacks a piece, and has a character that the model lacks.
    ordered = ["<s>", "<pad>", "</s>", "<unk>", *sorted({*pieces[3:], "\u00eb"} - {"$"})]
    write_json(m2m / "vocab.json", {piece: index for index, piece in enumerate(ordered)})
    languages = [f"__{code}__" for code in M2M_CODES["m2m100"]]
    write_json(m2m / "special_tokens_map.json", {"additional_special_tokens": languages})

    nllb = start("nllb", "m2m_100", tokenizer_class="NllbTokenizer", additional_special_tokens=NLLB_CODES)
    shutil.copy(m2m / "sentencepiece.bpe.model", nllb)
    resave(nllb)
    write_json(nllb / "tokenizer_config.json", {"tokenizer_class": "NllbTokenizer", "src_lang": None})
    file = json.loads((nllb / "tokenizer.json").read_text())
    # A few languages keep this one small.
    few = [token for token in file["added_tokens"] if token["content"] not in NLLB_CODES[4:]]
    legacy = start("nllb-legacy", "m2m_100", tokenizer_class="NllbTokenizer", legacy_behaviour=True)
    edit_json(legacy / "tokenizer_config.json", src_lang=NLLB_CODES[1], additional_special_tokens=NLLB_CODES[:4])
    write_json(legacy / "tokenizer.json", file | {"added_tokens": few, "post_processor": None})


def expectations(name):
    tokenizer = tf.AutoTokenizer.from_pretrained(name)

    if isinstance(tokenizer, tf.M2M100Tokenizer):
        tokenizer.tgt_lang = "de"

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
        # Some templates write the date. tokenizer-checks.ts sets the same one.
        with mock.patch("transformers.utils.chat_template_utils.datetime", **{"now.return_value": CHAT_DATE}):
            ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        return {"turns": turns, "ids": ids}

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
    if isinstance(tokenizer, (tf.MarianTokenizer, tf.M2M100Tokenizer)):
        # A translator reads one text, and its tokenizer's pairs follow rules of their own.
        pairs = [row for row in pairs if row["pair"] is None]
    # SentencePiece's user-defined pieces are listed as special, yet are written.
    specials = {token: tokenizer.convert_tokens_to_ids(token) for token in tokenizer.all_special_tokens[:8]}
    return {
        "specials": {token: index for token, index in specials.items() if decode([index]) == ""},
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
    names = sys.argv[1:]
    # SentencePiece writes the character map's path into its models, so the path is a relative one.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("characters.tsv").write_text(CHARACTER_MAP)
        write_tokenizers()
        write_deberta_tokenizers()
        write_decoder_tokenizers()
        write_translator_tokenizers()
        for folder in sorted(Path().iterdir()):
            if folder.is_dir() and (not names or folder.name in names):
                write_json(folder / "expected.json", expectations(folder))
                shutil.rmtree(FIXTURES / "tokenizers" / folder, ignore_errors=True)
                shutil.copytree(folder, FIXTURES / "tokenizers" / folder)
    hub = FIXTURES.parent / "hub/fixtures/tokenizers.jsonl"
    records = {json.loads(line)["model"]: line for line in hub.read_text().splitlines()} if names else {}
    for name in HUB_MODELS:
        if not names or name in names:
            records[name] = json.dumps({"model": name, **expectations(name)}, separators=(",", ":"))
    hub.write_text("\n".join(records.values()) + "\n")


if __name__ == "__main__":
    main()
