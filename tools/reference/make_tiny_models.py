"""Writes a tiny seeded checkpoint of each architecture, and the outputs that transformers computes from it.

    python tools/reference/make_tiny_models.py [NAME...]

Checkpoints go to `packages/decoding/test/fixtures/models/`, and expected outputs to `model-outputs/` beside it.
With names, only those are written. Tokenizer training breaks ties at random, so a rewritten one may differ.
"""

import io
import json
import random
import shutil
import sys
import tempfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import sentencepiece
import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers.models.gemma3.modeling_gemma3 import Gemma3RMSNorm

# transformers' DeBERTa still asks for TorchScript, which PyTorch has removed. Its functions run as they are.
torch.jit.script = lambda function: function

FIXTURES = Path(__file__).resolve().parents[2] / "packages/decoding/test/fixtures"
POSITIONS = 160
LETTERS = [chr(code) for code in range(33, 127)]
TEXT = """The ferry left the harbour at dawn, and the town was still asleep. Anna stood on the deck with her brother.
They had saved for a year to see the island. The crossing was rough, but the food was good and the crew was kind.
"Is that the lighthouse?" she asked. It was not! The keeper had painted it red in 1984, and nobody liked the colour.
In the evening they walked to the old market, where a man sold bread, cheese and apples. The rain came back at night.
The hotel was cold and the beds were bad. Still, they wrote home that the trip was the best thing they had ever done.
A report on the island says that the birds are leaving; the council will meet on Monday to talk about the reasons.
The method is new, the results are strong, and the writing is clear. The study is small, so the claims are weak."""
CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
ROBERTA_TOKENS = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
T5_TOKENS = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
BERT_TOKENS = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}


def train(tokenizer, trainer, tokens, template=None, **options):
    tokenizer.train_from_iterator(TEXT.splitlines(), trainer)
    if template:
        ids = [(token, tokenizer.token_to_id(token)) for token in tokens.values()]
        tokenizer.post_processor = processors.TemplateProcessing(*template, special_tokens=ids)
    return tf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=POSITIONS, **tokens, **options)


def byte_pairs(tokens, template=None, **options):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=384, special_tokens=list(tokens.values()), initial_alphabet=alphabet)
    return train(tokenizer, trainer, tokens, template, **options)


def unigrams(tokens, template):
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.decoder = decoders.Metaspace()
    special = list(tokens.values())
    trainer = trainers.UnigramTrainer(
        vocab_size=200, special_tokens=special, unk_token="<unk>", initial_alphabet=LETTERS
    )
    return train(tokenizer, trainer, tokens, template)


def word_pieces():
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    trainer = trainers.WordPieceTrainer(vocab_size=300, special_tokens=list(BERT_TOKENS.values()))
    inner = " ".join(f"{letter} a{letter}" for letter in LETTERS)
    tokenizer.train_from_iterator([*TEXT.splitlines(), inner], trainer)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=POSITIONS, **BERT_TOKENS)


def deberta_pieces(**options):
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    special = ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]
    trainer = trainers.UnigramTrainer(
        vocab_size=200, special_tokens=special, unk_token="[UNK]", initial_alphabet=LETTERS
    )
    tokenizer.train_from_iterator(TEXT.splitlines(), trainer)
    vocab = [tuple(entry) for entry in json.loads(tokenizer.to_str())["model"]["vocab"]]
    return tf.DebertaV2Tokenizer(vocab=vocab, model_max_length=POSITIONS, **options)


def marian_pieces():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*TEXT.splitlines(), " ".join(LETTERS)]),
        model_writer=model,
        vocab_size=180,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        eos_id=0,
        unk_id=1,
        bos_id=-1,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [*map(processor.id_to_piece, range(len(processor))), "<pad>"]
    folder = Path(tempfile.mkdtemp())
    (folder / "pieces.spm").write_bytes(model.getvalue())
    (folder / "vocab.json").write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    spm = str(folder / "pieces.spm")
    return tf.MarianTokenizer(spm, spm, str(folder / "vocab.json"), model_max_length=POSITIONS)


@dataclass
class Tiny:
    name: str
    family: type
    tokenizer: object
    config: dict
    # Changes to config.json that keep the tensors' shapes.
    variants: dict = field(default_factory=dict)


def labelled(*names):
    return {"id2label": dict(enumerate(names)), "label2id": {name: index for index, name in enumerate(names)}}


def rope(kind, **options):
    """As configs before transformers 5 spell it."""
    return {"rope_parameters": None, "rope_theta": 500.0, "rope_scaling": {"rope_type": kind, **options}}


def long_rope(trained, **options):
    factors = {"short_factor": [1.0, 1.2, 1.5], "long_factor": [1.1, 3.0, 9.0]}
    lengths = {"original_max_position_embeddings": trained, "max_position_embeddings": POSITIONS + 40}
    return rope("longrope", **factors, **options) | lengths | {"partial_rotary_factor": 0.75}


def catalogue():
    roberta_template = ("<s> $A </s>", "<s> $A </s> </s> $B </s>")
    roberta_pairs = byte_pairs(ROBERTA_TOKENS, roberta_template)
    roberta_unigrams = unigrams(ROBERTA_TOKENS, roberta_template)
    t5_unigrams = unigrams(T5_TOKENS, ("$A </s>", "$A </s> $B </s>"))
    gpt2_pairs = byte_pairs({"eos_token": "<|endoftext|>"})
    chat_tokens = {"pad_token": "<|endoftext|>", "bos_token": "<|im_start|>", "eos_token": "<|im_end|>"}
    chat_pairs = byte_pairs(chat_tokens, chat_template=CHAT_TEMPLATE)
    pieces, marian, deberta_unigrams = word_pieces(), marian_pieces(), deberta_pieces()

    bart = {"d_model": 16, "max_position_embeddings": POSITIONS}
    for side, heads in (("encoder", 4), ("decoder", 2)):
        bart |= {f"{side}_layers": 2, f"{side}_attention_heads": heads, f"{side}_ffn_dim": 32}
    t5 = {"d_model": 16, "d_kv": 8, "num_heads": 3, "d_ff": 32, "num_layers": 2, "decoder_start_token_id": 0}
    bert = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    bert |= {"max_position_embeddings": POSITIONS}
    roberta = bert | {"max_position_embeddings": POSITIONS + 2, "type_vocab_size": 1, "layer_norm_eps": 1e-5}
    distilbert = {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 32, "max_position_embeddings": POSITIONS}
    deberta = bert | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}
    llama = bert | {"num_attention_heads": 4, "num_key_value_heads": 2}
    sentiment, moods = labelled("NEGATIVE", "POSITIVE"), labelled("negative", "neutral", "positive")
    entities = labelled("O", "B-PER", "I-PER", "B-LOC", "I-LOC")
    original = {"original_max_position_embeddings": 40}
    # Windows end inside a tile, and inside a page of the prompt.
    small = llama | {"num_hidden_layers": 3, "head_dim": 8, "tie_word_embeddings": True}
    gemma = small | {"sliding_window": 9, "sliding_window_pattern": 2, "query_pre_attn_scalar": 12}
    by_rule = {"use_sliding_window": True, "layer_types": None}
    eye = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    modern = bert | {"num_hidden_layers": 3, "local_attention": 4, "cls_token_id": 0, "sep_token_id": 2}
    return [
        Tiny("mbart", tf.MBartForConditionalGeneration, roberta_pairs, bart | {"decoder_start_token_id": 2}, {
            "scaled embeddings": {"scale_embedding": True, "activation_function": "relu"},
        }),
        Tiny("m2m-100", tf.M2M100ForConditionalGeneration, roberta_unigrams, bart | {"scale_embedding": False}, {
            "scaled embeddings": {"scale_embedding": True, "activation_function": "gelu"},
        }),
        Tiny("pegasus", tf.PegasusForConditionalGeneration, t5_unigrams, bart, {
            "as published": {"scale_embedding": True, "activation_function": "relu", "normalize_before": True},
        }),
        Tiny("mt5", tf.MT5ForConditionalGeneration, t5_unigrams, t5, {
            "as published": {"tie_word_embeddings": False},
        }),
        Tiny("mistral", tf.MistralForCausalLM, chat_pairs, small | {"sliding_window": 45}, {
            "a window of 1": {"sliding_window": 1},
            "no window": {"sliding_window": None},
        }),
        Tiny("qwen3", tf.Qwen3ForCausalLM, chat_pairs, small | {"attention_bias": True}, {
            "late windows": by_rule | {"sliding_window": 7, "max_window_layers": 1},
        }),
        Tiny("smollm3", tf.SmolLM3ForCausalLM, chat_pairs, small | {"no_rope_layer_interval": 2}, {
            "windows": by_rule | {"sliding_window": 20, "no_rope_layers": [0, 1, 1]},
        }),
        Tiny("phi3", tf.Phi3ForCausalLM, chat_pairs, llama | {"hidden_size": 32, "tie_word_embeddings": True}, {
            "partial rope and a window": {
                "rope_parameters": None, "rope_theta": 500.0, "partial_rotary_factor": 0.75, "sliding_window": 30,
            },
            "long rope, within its trained length": long_rope(POSITIONS),
            "long rope, past it": long_rope(4, attention_factor=1.1),
        }),
        Tiny("gemma3", tf.Gemma3ForCausalLM, chat_pairs, gemma, {
            "as published": rope("linear", factor=8.0) | {
                "rope_local_base_freq": 50.0, "layer_types": None, "sliding_window_pattern": 3,
                "hidden_activation": "gelu",
            },
        }),
        Tiny("gemma3-outliers", tf.Gemma3ForCausalLM, chat_pairs, gemma),
        Tiny("gemma3-images", tf.Gemma3ForConditionalGeneration, chat_pairs, {
            "text_config": gemma | {"vocab_size": len(chat_pairs), "num_hidden_layers": 2},
            "vision_config": eye | {"image_size": 2, "patch_size": 1}, "mm_tokens_per_image": 1,
        }),
        Tiny("modernbert", tf.ModernBertForSequenceClassification, roberta_pairs, modern | moods, {
            "as published": {
                "classifier_pooling": "mean", "rope_parameters": None, "global_rope_theta": 300.0,
                "local_rope_theta": 20.0, "layer_types": None, "global_attn_every_n_layers": 2,
                "classifier_activation": "silu",
            },
        }),
        Tiny("modernbert-ner", tf.ModernBertForTokenClassification, roberta_pairs, modern | entities | {
            "norm_bias": True, "attention_bias": True, "mlp_bias": True, "classifier_bias": True, "local_attention": 7,
        }),
        Tiny("bart", tf.BartForConditionalGeneration, roberta_pairs, bart, {
            "scaled embeddings": {"scale_embedding": True, "activation_function": "relu"},
        }),
        Tiny("bart-untied", tf.BartForConditionalGeneration, roberta_pairs, bart | {
            "tie_word_embeddings": False, "max_position_embeddings": 2048, "d_model": 4,
            "encoder_attention_heads": 1, "decoder_attention_heads": 1,
        }),
        Tiny("marian", tf.MarianMTModel, marian, bart | {
            "activation_function": "swish", "scale_embedding": True, "decoder_start_token_id": marian.pad_token_id,
        }),
        Tiny("t5", tf.T5ForConditionalGeneration, t5_unigrams, t5, {
            "a short reach": {"relative_attention_max_distance": 20, "layer_norm_epsilon": 0.1},
        }),
        Tiny("flan-t5", tf.T5ForConditionalGeneration, t5_unigrams, t5 | {
            "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "num_decoder_layers": 3,
        }),
        Tiny("gpt2", tf.GPT2LMHeadModel, gpt2_pairs, {
            "n_embd": 24, "n_layer": 2, "n_head": 3, "n_positions": POSITIONS, "bos_token_id": 0,
        }, {
            "attention scaled by layer": {"scale_attn_by_inverse_layer_idx": True, "layer_norm_epsilon": 0.1},
            "unscaled attention": {"scale_attn_weights": False, "activation_function": "quick_gelu"},
        }),
        Tiny("llama", tf.LlamaForCausalLM, chat_pairs, llama | {"head_dim": 16, "tie_word_embeddings": True}, {
            "linear rope": rope("linear", factor=4.0),
            "dynamic rope": rope("dynamic", factor=4.0),
            "llama3 rope": rope("llama3", factor=4.0, low_freq_factor=1.0, high_freq_factor=4.0, **original),
            "yarn rope": rope("yarn", factor=4.0, **original),
            "tuned yarn rope": rope(
                "yarn", factor=4.0, beta_fast=4.0, mscale=1.0, mscale_all_dim=0.5, truncate=False, **original
            ),
        }),
        Tiny("llama-biased", tf.LlamaForCausalLM, chat_pairs, bert | {"attention_bias": True, "mlp_bias": True}),
        Tiny("qwen2", tf.Qwen2ForCausalLM, chat_pairs, llama | {"hidden_size": 24, "num_attention_heads": 3,
                                                              "num_key_value_heads": 1}),
        Tiny("bert", tf.BertForSequenceClassification, pieces, bert | moods),
        Tiny("bert-ner", tf.BertForTokenClassification, pieces, bert | entities),
        Tiny("bert-base", tf.BertModel, pieces, bert),
        Tiny("distilbert", tf.DistilBertForSequenceClassification, pieces, distilbert | sentiment),
        Tiny("distilbert-ner", tf.DistilBertForTokenClassification, pieces, distilbert | entities),
        Tiny("roberta", tf.RobertaForSequenceClassification, roberta_pairs, roberta | moods),
        Tiny("xlm-roberta", tf.XLMRobertaForTokenClassification, roberta_unigrams, roberta | entities),
        Tiny("bart-mnli", tf.BartForSequenceClassification, roberta_pairs,
             bart | labelled("contradiction", "neutral", "entailment")),
        Tiny("deberta-v3", tf.DebertaV2ForSequenceClassification, deberta_unigrams, deberta | {
            "position_buckets": 8, "share_att_key": True, "norm_rel_ebd": "layer_norm", "position_biased_input": False,
        } | labelled("contradiction", "entailment", "neutral"), {
            "a short reach": {"max_relative_positions": 9, "pos_att_type": "p2c|c2p", "pooler_hidden_act": "tanh"},
        }),
        Tiny("deberta-ner", tf.DebertaV2ForTokenClassification, deberta_unigrams, deberta | entities | {
            "max_relative_positions": 6, "type_vocab_size": 2,
        }),
    ]  # fmt: skip


def randomise(model):
    """Transformers' own small weights and zero biases would hide mistakes, and give one output for every input."""
    for name, weight in [*model.named_parameters(), *model.named_buffers()]:
        owner = model.get_submodule(name.rpartition(".")[0])
        if "Sinusoidal" in type(owner).__name__ or not name.endswith(("weight", "bias")):
            continue
        if name.endswith("bias"):
            weight.normal_(0, 0.1)
        elif weight.dim() == 1:
            weight.normal_(0 if isinstance(owner, Gemma3RMSNorm) else 1, 0.2)
        elif isinstance(owner, torch.nn.Embedding):
            weight.normal_(0, 2 if model.config.model_type in ("t5", "mt5") else 0.6)
        else:
            inputs = weight.shape[0 if isinstance(owner, tf.Conv1D) else 1]
            # T5 leaves the scaling of attention to its query weights.
            weight.normal_(0, (0.5 if name.endswith(".q.weight") else 1.4) / inputs**0.5)


def plant_outliers(model):
    """As in the real Gemma 3: inputs with one value far above the rest, and states that pass fp16's range."""
    for layer in model.model.layers:
        layer.mlp.gate_proj.weight[0] *= 10
        layer.mlp.up_proj.weight[0] *= 10
        layer.mlp.up_proj.weight *= 2e4
        layer.mlp.down_proj.weight[:, 0] /= 10
        layer.post_attention_layernorm.weight += 3e4
        layer.post_feedforward_layernorm.weight += 3e4


def write_checkpoint(tiny, folder):
    torch.manual_seed(zlib.crc32(tiny.name.encode()))
    ids = {f"{kind}_token_id": getattr(tiny.tokenizer, f"{kind}_token_id") for kind in ("pad", "bos", "eos")}
    model = tiny.family(tiny.family.config_class(**{"vocab_size": len(tiny.tokenizer), **ids, **tiny.config}))
    if tiny.name in ("flan-t5", "mt5"):
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    randomise(model)
    if tiny.name == "gemma3-outliers":
        plant_outliers(model)
    if tiny.name == "bart":
        model.generation_config.update(forced_bos_token_id=0, max_length=40)
    shutil.rmtree(folder, ignore_errors=True)
    model.save_pretrained(folder)
    tiny.tokenizer.save_pretrained(folder)
    if tiny.name == "flan-t5":
        # As the real Flan-T5 spells it: transformers 5 writes `scale_decoder_outputs` instead.
        config = json.loads((folder / "config.json").read_text()) | {"tie_word_embeddings": False}
        del config["scale_decoder_outputs"]
        (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")


def rounded(tensor):
    return [round(value, 6) for value in tensor.flatten().tolist()]


def generator_outputs(model):
    """A long path and two forks from it. Each of a path's last four nodes has the logits of a few tokens."""
    rng = random.Random(1)

    def draw(count):
        return [rng.randrange(4, model.config.get_text_config().vocab_size - 1) for _ in range(count)]

    seq2seq = model.config.is_encoder_decoder
    long_context = 1100 if getattr(model.config, "max_position_embeddings", 0) > 1100 else 140
    scored, trees = draw(6), []
    for context, length in ((draw(long_context), 12), (draw(3 if seq2seq else 0), 140)):
        main, paths = draw(length), []
        for tokens in (main, main[:1] + draw(4), main[:7] + draw(3)):
            if seq2seq:
                logits = model(input_ids=torch.tensor([context]), decoder_input_ids=torch.tensor([tokens])).logits
            else:
                logits = model(input_ids=torch.tensor([context + tokens])).logits
            last = logits[0, -4:]
            rows = torch.cat([last[:, scored], last.logsumexp(-1, keepdim=True)], 1)
            paths.append({"tokens": tokens, "logits": rounded(rows)})
        trees.append({"context": context, "paths": paths})
    return {"scored": scored, "trees": trees}


def encoder_outputs(model, tokenizer):
    texts = []
    for text in (["The food was good."], ["Anna left.", "Is it cold?"]):
        encoding = tokenizer(*text, return_token_type_ids=True)
        inputs = {"input_ids": torch.tensor([encoding["input_ids"]])}
        if model.config.model_type in ("bert", "deberta-v2"):
            inputs["token_type_ids"] = torch.tensor([encoding["token_type_ids"]])
        output = model(**inputs, output_hidden_states=True)
        record = {"ids": encoding["input_ids"], "typeIds": encoding["token_type_ids"]}
        if "logits" in output:
            record["logits"] = rounded(output.logits)
        if "hidden_states" in output:
            record["lastTokenStates"] = [rounded(states[0, -1]) for states in output.hidden_states]
        texts.append(record)
    return {"head": "tokens" if "Token" in type(model).__name__ else "sequence", "texts": texts}


def outputs(tiny, folder, changes):
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        config = Path(copy) / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | changes))
        model = tiny.family.from_pretrained(copy, attn_implementation="eager").eval()
        return generator_outputs(model) if model.can_generate() else encoder_outputs(model, tiny.tokenizer)


@torch.no_grad()
def main():
    tf.logging.disable_progress_bar()
    (FIXTURES / "model-outputs").mkdir(parents=True, exist_ok=True)
    for tiny in catalogue():
        if sys.argv[1:] and tiny.name not in sys.argv[1:]:
            continue
        folder = FIXTURES / "models" / tiny.name
        write_checkpoint(tiny, folder)
        variants = {"as saved": {}, **tiny.variants}
        lines = [
            json.dumps({"variant": name, "config": changes, **outputs(tiny, folder, changes)}, separators=(",", ":"))
            for name, changes in variants.items()
        ]
        (FIXTURES / "model-outputs" / f"{tiny.name}.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
