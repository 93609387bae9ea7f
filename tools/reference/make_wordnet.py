"""Cuts WordNet 3.0 down to what METEOR's synonym stage reads, for packages/wordnet.

Usage: python make_wordnet.py FOLDER, where FOLDER has WordNet's data.* and *.exc files. Debian's wordnet-base puts them
in /usr/share/wordnet.
"""

import gzip
import json
import re
import sys
from pathlib import Path

TARGET = Path(__file__).parents[2] / "packages/wordnet/data/wordnet.json.gz"


def synsets(path):
    for line in path.read_text().splitlines():
        if line.startswith(" "):
            continue
        fields = line.split()
        # An adjective may carry a mark of where it stands, as in "galore(ip)".
        lemmas = [re.sub(r"\(\w+\)$", "", lemma) for lemma in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
        # Only a single word in lower case can match a token.
        if any("_" not in lemma and lemma == lemma.lower() for lemma in lemmas):
            yield " ".join(lemmas)


def main(folder):
    parts = {
        part: {
            "synsets": sorted(set(synsets(folder / f"data.{part}"))),
            "exceptions": (folder / f"{part}.exc").read_text().splitlines(),
        }
        for part in ("noun", "verb", "adj", "adv")
    }
    TARGET.write_bytes(gzip.compress(json.dumps({"format": 1, "parts": parts}).encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
