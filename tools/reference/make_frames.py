"""Saves small pandas frames in every format, for the tests of the command line's readers.

Usage: python make_frames.py. frames.json gets the random frames as Python holds them, which is what a reader must find.
"""

import datetime as dt
import json
import random
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

TARGET = Path(__file__).parents[2] / "packages/cli/test/fixtures/frames"
ORIENTATIONS = ["records", "columns", "index", "split", "table", "values"]
LETTERS = [*"ab c,;|'\"\\[]{}\té€東😀\u00a0\u200b\U000e0001", "\n", "NaN", "None", "...", "_"]


def save(frame, name):
    frame.to_csv(TARGET / f"{name}.csv", index=False)
    frame.to_json(TARGET / f"{name}.jsonl", orient="records", lines=True)
    for orient in ORIENTATIONS:
        frame.to_json(TARGET / f"{name}.{orient}.json", orient=orient)
    frame.to_parquet(TARGET / f"{name}.parquet")
    frame.to_excel(TARGET / f"{name}.xlsx", index=False)
    # Python's own json module writes a bare NaN, and lists come back from Parquet as NumPy arrays.
    (TARGET / f"{name}.python.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in frame.to_dict("records")))
    pd.read_parquet(TARGET / f"{name}.parquet").to_csv(TARGET / f"{name}.numpy.csv")


def news():
    """Has lists, missing values, numbers where text is expected, and a shuffled index."""
    long = "the old ferry left the harbour at noon with nobody on its deck"
    columns = {
        "source": ["Rain fell.", None, 'Zoë\'s "boat" left.', "It opened, at last.\nAll came."],
        "candidate": ["the cat sat down", "rain fell on the town", None, "it's the old ferry again"],
        "reference": [["the cat sat down", "a dog ran off"], None, ["none"], ["it's the old ferry again", long]],
        "require": [2019, None, None, 7],
        "forbid": [["rain", "it's"], [], None, ["sun"]],
        "note": ["a", "kept", "c", None],
    }
    return pd.DataFrame(columns, index=[5, 2, 9, 0])


def random_frame(seed):
    chance = random.Random(seed)

    def text():
        return "a" + "".join(chance.choices(LETTERS, k=chance.randrange(12)))

    def column(make):
        return [None if chance.random() < 0.2 else make() for _ in range(12)]

    def texts():
        return [text() for _ in range(chance.randrange(8))]

    columns = {
        "id": [f"r{number}" for number in range(12)],
        "source": column(text),
        "reference": column(texts),
        "require": column(lambda: [[text(), *texts()] for _ in range(chance.randrange(3))]),
        "forbid": column(lambda: chance.randrange(-5000, 5000)),
    }
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return pd.DataFrame(columns, index=chance.sample(range(100), 12)), rows


def types():
    moment = pd.Timestamp("2024-03-01 12:30:45.123456789")
    money = pa.decimal128(9, 2)
    columns = {
        "source": pa.array([b"Rain fell.", b"Zo\xc3\xab left."]),
        "price": pa.array([Decimal("12.30"), Decimal("-0.05")], money),
        "large": pa.array([Decimal("12345678901234567890.123456789"), None], pa.decimal128(38, 9)),
        "day": pa.array([dt.date(2024, 3, 1), dt.date(1969, 12, 31)]),
        "local": pa.array([moment, pd.Timestamp("1969-12-31 23:59:59.5")], pa.timestamp("ns")),
        "utc": pa.array([moment.floor("us"), moment.floor("s")], pa.timestamp("us", "UTC")),
        "time": pa.array([dt.time(12, 30), dt.time(0, 0, 1, 5)]),
        "blob": pa.array([b"abc", b"\xff\x00\xfe"]),
        "ratio": pa.array([float("nan"), float("-inf")]),
        "prices": pa.array([[Decimal("1.10"), None], []], pa.list_(money)),
        "sale": pa.array([{"on": dt.date(2020, 2, 29), "at": Decimal("3.00")}, None]),
        "rates": pa.array([[("a", Decimal("0.50"))], []], pa.map_(pa.string(), money)),
    }
    pq.write_table(pa.table(columns), TARGET / "types.parquet")
    old = pa.table({name: columns[name] for name in ["price", "local"]})
    pq.write_table(
        old, TARGET / "types.old.parquet", use_deprecated_int96_timestamps=True, store_decimal_as_integer=True
    )
    pq.write_table(pa.table({"source": [b"Rain.", b"Zo\xeb"]}), TARGET / "latin.parquet")


def report():
    """A workbook as a person keeps one: a title, typed cells and a second sheet."""
    book = openpyxl.Workbook()
    book.active.title = "News"
    rows = [["Weekly news"], [], ["ID", "Article", "Day", "At", "Share", "Done", "Sum"]]
    rows.append([1, " Rain fell. ", dt.date(2024, 3, 1), dt.datetime(2024, 3, 1, 12, 30, 1), 1.1, True, "=> 1 < 2"])
    for row in rows:
        book.active.append(row)
    book.create_sheet("Notes").append(["Not a row."])
    book.create_sheet("Empty")
    book.save(TARGET / "report.xlsx")


def hostile():
    """Files that are tiny, and would take gigabytes to read. The tests make the zip bombs themselves."""
    rows = 100_000_000
    pq.write_table(
        pa.table({"id": np.zeros(rows, np.int8)}), TARGET / "bomb.parquet", row_group_size=rows, max_rows_per_page=rows
    )
    book = openpyxl.Workbook()
    book.active["A1"] = "source"
    book.active["XFD1048576"] = "far"
    book.save(TARGET / "sparse.xlsx")
    pd.DataFrame({"reference": [np.array(["a"] * 2000), np.array(["b"])]}).to_csv(TARGET / "cut.csv", index=False)
    plain = pa.table({"source": ["Rain.", None, "Rain."], "reference": [["a", "b"], [], None]})
    pq.write_table(plain, TARGET / "plain.parquet", compression="none", store_schema=False, data_page_version="2.0")


def main():
    shutil.rmtree(TARGET, ignore_errors=True)
    TARGET.mkdir(parents=True)
    save(news(), "news")
    named = news().set_axis(["e", "b", "x", "a"])
    for orient in ["columns", "index", "split"]:
        named.to_json(TARGET / f"labelled.{orient}.json", orient=orient)
    frames = {}
    for seed in range(3):
        frame, frames[f"random-{seed}"] = random_frame(seed)
        save(frame, f"random-{seed}")
    (TARGET / "frames.json").write_text(f"{json.dumps(frames)}\n")
    types()
    report()
    hostile()


if __name__ == "__main__":
    main()
