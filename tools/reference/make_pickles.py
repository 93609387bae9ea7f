"""Saves small files with torch.save, in each of its formats, and the values that torch gives their tensors.

    python tools/reference/make_pickles.py

They go to `packages/decoding/test/fixtures/pickles/`.
"""

import json
import pathlib
import zipfile

import torch

FOLDER = pathlib.Path(__file__).parents[2] / "packages/decoding/test/fixtures/pickles"
LEGACY = {"_use_new_zipfile_serialization": False}


def views():
    torch.manual_seed(0)
    block = torch.randn(2, 3, 4)
    state = torch.nn.Linear(3, 2).state_dict()
    state.update(
        block=block,
        tied=block.detach(),
        offset=block[1],
        permuted=block.permute(2, 0, 1),
        stepped=block[:, 1:, 1::2],
        expanded=block[0, 2].expand(3, 4),
        scalar=block[1, 1, 1],
        empty=torch.empty(0, 3),
        parameter=torch.nn.Parameter(torch.randn(2)),
        half=block.half()[1].T,
        brain=block.bfloat16()[1, 1:],
        double=block.double()[1, :, 2],
    )
    return state


def rezip(name, compression=zipfile.ZIP_STORED, **replaced):
    with zipfile.ZipFile(FOLDER / "zip.bin") as source, zipfile.ZipFile(FOLDER / name, "w", compression) as target:
        for entry in source.namelist():
            content = replaced.get(entry.split("/")[-1], source.read(entry))
            target.writestr(zipfile.ZipInfo(entry), content, compression)


def main():
    FOLDER.mkdir(exist_ok=True)
    state = views()
    torch.save(state, FOLDER / "zip.bin")
    torch.save(state, FOLDER / "legacy.bin", **LEGACY)
    torch.save(state, FOLDER / "protocol-4.bin", pickle_protocol=4)
    expected = {name: {"shape": each.shape, "values": each.float().flatten().tolist()} for name, each in state.items()}
    (FOLDER / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")

    buffers = {"ids": torch.arange(3).expand(1, -1), "mask": torch.ones(3, dtype=torch.bool), "w": torch.ones(2)}
    torch.save(buffers, FOLDER / "buffers.bin", **LEGACY)
    torch.save(torch.nn.Linear(1, 1), FOLDER / "module.bin")
    torch.save({"epoch": 3, "model": {"w": torch.ones(1)}}, FOLDER / "nested.bin")
    torch.save({"w": torch.ones(1).expand(2**20, 2**20)}, FOLDER / "vast.bin")
    rezip("deflated.bin", zipfile.ZIP_DEFLATED)
    rezip("big-endian.bin", byteorder="big")
    # Sizes and offsets go in zip64's fields, as they do past 4 GB.
    zipfile.ZIP64_LIMIT = 0
    rezip("zip64.bin")


if __name__ == "__main__":
    main()
