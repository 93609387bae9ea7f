"""Saves the tiny checkpoints in the other forms that users bring, with the outputs that transformers and PEFT compute.

    python tools/reference/make_checkpoint_forms.py

Run it after `make_tiny_models.py`. Each form goes to `packages/decoding/test/fixtures/forms/`, with an `expected.json`.
"""

import json
import shutil
import warnings

import peft
import safetensors.torch
import torch
import transformers as tf
from make_tiny_models import FIXTURES, encoder_outputs, generator_outputs

MODELS, FORMS = FIXTURES / "models", FIXTURES / "forms"
NEW_TOKENS = ["<ship>", "<port>"]


def load(folder, **options):
    family = getattr(tf, tf.AutoConfig.from_pretrained(folder).architectures[0])
    return family.from_pretrained(folder, attn_implementation="eager", dtype=torch.float32, **options).eval()


def record(name, outputs):
    (FORMS / name / "expected.json").write_text(json.dumps(outputs, separators=(",", ":")) + "\n")


def add_tokens(model, base, name):
    tokenizer = tf.AutoTokenizer.from_pretrained(MODELS / base)
    tokenizer.add_tokens(NEW_TOKENS)
    tokenizer.save_pretrained(FORMS / name)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model.get_input_embeddings().weight[-len(NEW_TOKENS) :].normal_(0, 0.6)


def write_model(name, base, dtype=torch.float32, grow=False, **saving):
    torch.manual_seed(0)
    model = load(MODELS / base)
    if grow:
        add_tokens(model, base, name)
    model.to(dtype).save_pretrained(FORMS / name, **saving)
    record(name, generator_outputs(load(FORMS / name)))


def write_adapter(name, base, grow=False, labels=None, **settings):
    """The outputs are those of the adapted model as it was trained, with nothing merged."""
    torch.manual_seed(0)
    if labels:
        model = tf.AutoModelForSequenceClassification.from_pretrained(MODELS / base, num_labels=labels)
    else:
        model = load(MODELS / base)
    if grow:
        add_tokens(model, base, name)
    adapted = peft.get_peft_model(model, peft.LoraConfig(r=2, lora_alpha=3, **settings)).eval()
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight += 0.1 * torch.randn_like(weight)
    adapted.peft_config["default"].base_model_name_or_path = f"tiny/{base}"
    adapted.save_pretrained(FORMS / name, save_embedding_layers=grow)
    (FORMS / name / "README.md").unlink()
    tokenizer = tf.AutoTokenizer.from_pretrained(MODELS / base)
    record(name, encoder_outputs(model, tokenizer) if labels else generator_outputs(model))


def write_pickled(name, base, dtype, shards=1, **saving):
    """As transformers 4 saved a model, with each tied tensor under all its names."""
    model = load(MODELS / base).to(dtype)
    model.config.save_pretrained(FORMS / name)
    state = model.state_dict()
    if shards == 1:
        torch.save(state, FORMS / name / "pytorch_model.bin", **saving)
    else:
        files = [f"pytorch_model-{at + 1:05}-of-{shards:05}.bin" for at in range(shards)]
        places = {key: files[at * shards // len(state)] for at, key in enumerate(state)}
        for file in files:
            torch.save({key: state[key] for key in state if places[key] == file}, FORMS / name / file, **saving)
        index = {"metadata": {}, "weight_map": places}
        (FORMS / name / "pytorch_model.bin.index.json").write_text(json.dumps(index, indent=2) + "\n")
    # Not loaded from the files, since torch's safe loader refuses the older format.
    rounded = load(MODELS / base)
    rounded.load_state_dict(state)
    record(name, generator_outputs(rounded))


def write_pickled_adapter(name, original):
    """As PEFT saves an adapter with `safe_serialization=False`."""
    shutil.copytree(FORMS / original, FORMS / name)
    weights = FORMS / name / "adapter_model.safetensors"
    torch.save(safetensors.torch.load_file(weights), weights.with_suffix(".bin"))
    weights.unlink()


def write_pickled_forms():
    write_pickled("pickle-legacy", "marian", torch.float16, _use_new_zipfile_serialization=False)
    write_pickled("pickle-sharded", "llama", torch.bfloat16, shards=2)
    write_pickled_adapter("lora-pickle", "lora-t5")


@torch.no_grad()
def main():
    tf.logging.disable_progress_bar()
    tf.logging.set_verbosity_error()
    warnings.filterwarnings("ignore", module="peft")
    shutil.rmtree(FORMS, ignore_errors=True)
    write_model("sharded", "llama", max_shard_size="30KB")
    write_model("float16", "t5", torch.float16)
    write_model("bfloat16", "bart", torch.bfloat16)
    write_model("added-tokens", "llama", grow=True)
    write_adapter("lora-t5", "t5", target_modules=["q", "v", "wi"])
    write_adapter("lora-biases", "bart", target_modules=["q_proj", "fc2"], bias="all")
    write_adapter(
        "lora-patterns",
        "llama",
        target_modules="all-linear",
        use_rslora=True,
        rank_pattern={"v_proj": 4, r"^model\.layers\.1\.mlp\.up_proj": 1},
        alpha_pattern={"layers.0.self_attn.o_proj": 8},
    )
    write_adapter("lora-tied-head", "llama", target_modules=["q_proj", "lm_head"], modules_to_save=["input_layernorm"])
    write_adapter("lora-saved-table", "llama", target_modules=["k_proj"], modules_to_save=["embed_tokens"])
    write_adapter("lora-added-tokens", "gpt2", True, target_modules=["c_attn", "c_proj", "wte"], fan_in_fan_out=True)
    write_adapter("lora-classifier", "bert-base", labels=3, target_modules=["query"], task_type="SEQ_CLS")
    write_pickled_forms()


if __name__ == "__main__":
    main()
