"""transformers or CTranslate2 as one engine of the benchmark. serve-steerbeam.ts describes the protocol."""

import json
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

STARTED = time.perf_counter()
SETTINGS = json.loads(sys.argv[1])
OPTIONS = SETTINGS["options"]
CONVERTED = Path(__file__).parents[2] / "build/ctranslate2"


def load_transformers():
    import torch
    import transformers

    torch.set_num_threads(SETTINGS["threads"])
    name = SETTINGS["model"]
    seq2seq = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
    family = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    dtype = torch.float16 if SETTINGS["precision"] == "fp16" else torch.float32
    model = family.from_pretrained(name, dtype=dtype).to(SETTINGS["device"]).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def one_batch(sources):
        inputs = tokenizer(
            sources, padding=True, truncation=True, max_length=OPTIONS["maxSourceTokens"], return_tensors="pt"
        ).to(model.device)
        ids = model.generate(
            **inputs,
            num_beams=OPTIONS["beams"],
            min_new_tokens=OPTIONS.get("minNewTokens"),
            max_new_tokens=OPTIONS["maxNewTokens"],
            length_penalty=OPTIONS["lengthPenalty"],
            no_repeat_ngram_size=OPTIONS.get("noRepeatNgram", 0),
        )
        written = ids[:, 1 if seq2seq else inputs["input_ids"].shape[1] :]
        end = tokenizer.eos_token_id
        counts = [row.index(end) + 1 if end in row else len(row) for row in written.tolist()]
        return zip(tokenizer.batch_decode(written, skip_special_tokens=True), counts, strict=True)

    def generate(sources):
        order, size = sorted(sources, key=len), SETTINGS["batch"]
        outputs = [output for at in range(0, len(order), size) for output in one_batch(order[at : at + size])]
        return [outputs[order.index(source)] for source in sources]

    return generate, transformers.__version__


def converted_folder():
    """Converts in another process, whose memory is not counted as the engine's."""
    folder = CONVERTED / f"{SETTINGS['model'].replace('/', '--')}-{SETTINGS['precision']}"
    if not folder.exists():
        arguments = ["--model", SETTINGS["model"], "--output_dir", folder, "--copy_files", "tokenizer.json"]
        quantization = ["--quantization", "int8"] if SETTINGS["precision"] == "int8" else []
        converter = [sys.executable, "-m", "ctranslate2.converters.transformers"]
        subprocess.run([*converter, *arguments, *quantization], check=True, stdout=sys.stderr)
    return folder


def load_ctranslate2():
    # It imports these where they are installed, for its converters. A user who only decodes pays for neither.
    sys.modules["torch"] = sys.modules["transformers"] = None
    import ctranslate2
    import tokenizers

    folder = converted_folder()
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(OPTIONS["maxSourceTokens"])
    # Batches side by side, one a thread, or all threads on one batch.
    workers = SETTINGS["threads"] if SETTINGS.get("sideBySide") else 1
    resources = {
        "compute_type": {"int8": "int8", "fp16": "float16", "fp32": "float32"}[SETTINGS["precision"]],
        "device": SETTINGS["device"],
        "inter_threads": workers,
        "intra_threads": SETTINGS["threads"] // workers,
    }
    search = {
        "max_batch_size": SETTINGS["batch"] // workers,
        "beam_size": OPTIONS["beams"],
        "length_penalty": OPTIONS["lengthPenalty"],
        "no_repeat_ngram_size": OPTIONS.get("noRepeatNgram", 0),
    }
    shortest, longest = OPTIONS.get("minNewTokens", 0), OPTIONS["maxNewTokens"]

    if (folder / "vocabulary.json").exists():
        generator = ctranslate2.Generator(str(folder), **resources)

        def run(tokens):
            limits = {"min_length": shortest, "max_length": longest, "include_prompt_in_result": False}
            return [result.sequences_ids[0] for result in generator.generate_batch(tokens, **search, **limits)]
    else:
        translator = ctranslate2.Translator(str(folder), **resources)

        def run(tokens):
            limits = {"min_decoding_length": shortest, "max_decoding_length": longest}
            results = translator.translate_batch(tokens, **search, **limits)
            return [[tokenizer.token_to_id(token) for token in result.hypotheses[0]] for result in results]

    def generate(sources):
        outputs = run([encoding.tokens for encoding in tokenizer.encode_batch(sources)])
        return list(zip(tokenizer.decode_batch(outputs), map(len, outputs), strict=True))

    return generate, ctranslate2.__version__


def peak_bytes():
    """On Linux `ru_maxrss` would start at the parent's size."""
    if sys.platform == "linux":
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def reply(**fields):
    print(json.dumps({**fields, "peakBytes": peak_bytes()}), flush=True)


def main():
    generate, version = {"transformers": load_transformers, "CTranslate2": load_ctranslate2}[SETTINGS["name"]]()
    reply(seconds=time.perf_counter() - STARTED, version=version)
    for line in sys.stdin:
        start = time.perf_counter()
        texts, counts = zip(*generate(json.loads(line)), strict=True)
        reply(seconds=time.perf_counter() - start, texts=texts, tokens=sum(counts))


main()
