"""Writes a Llama with SmolLM2's kind of tokenizer as a GGUF file: to_gguf.py MODEL FILE F16|Q8_0|Q4_0 [LIBGGML]

Each tensor gets the type that llama-quantize gives it by default. Q4_0 needs LIBGGML, llama.cpp's libggml-base.
"""

import ctypes
import json
import sys

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from transformers import AutoModelForCausalLM, AutoTokenizer


def interleaved(weight, heads):
    """llama.cpp turns neighbouring values of a head together, where transformers turns its two halves."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def type_of(values, wanted, is_output):
    if values.ndim == 1:
        return Type.F32
    if wanted == Type.Q4_0 and is_output:
        return Type.Q6_K if values.shape[1] % gguf.QK_K == 0 else Type.Q8_0
    return wanted


def quantize(values, kind, library):
    """The gguf package reads Q6_K but cannot write it."""
    if kind != Type.Q6_K:
        return gguf.quantize(values, kind)
    blocks = np.empty(gguf.quant_shape_to_byte_shape(values.shape, kind), np.uint8)
    ctypes.CDLL(library).quantize_row_q6_K_ref(values.ctypes, blocks.ctypes, ctypes.c_int64(values.size))
    return blocks


def add_vocabulary(writer, tokenizer, size):
    model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    special = {id for id, token in tokenizer.added_tokens_decoder.items() if token.special}
    known = tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
    ids = range(size)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(known + [f"[PAD{id}]" for id in ids[len(known) :]])
    writer.add_token_types([gguf.TokenType.CONTROL if id in special else gguf.TokenType.NORMAL for id in ids])
    writer.add_token_merges([" ".join(pair) for pair in model["merges"]])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    if tokenizer.chat_template:
        writer.add_chat_template(tokenizer.chat_template)


def main(name, path, wanted, library=None):
    model = AutoModelForCausalLM.from_pretrained(name, dtype="auto")
    config = model.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    add_vocabulary(writer, AutoTokenizer.from_pretrained(name), config.vocab_size)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    rotated = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    for own, tensor in model.named_parameters():
        values = tensor.detach().float().numpy()
        if heads := rotated.get(own.split(".")[-2]):
            values = interleaved(values, heads)
        kind = type_of(values, Type[wanted], tensor is model.lm_head.weight)
        stored = quantize(values, kind, library)
        writer.add_tensor(names.get_name(own, try_suffixes=[".weight"]), stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
