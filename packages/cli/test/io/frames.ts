import { join } from "node:path";

/** A file from tools/reference/make_frames.py. */
export const frame = (name) => join(import.meta.dirname, "../fixtures/frames", name);

const ORIENTATIONS = ["records", "columns", "index", "split", "table", "values"];

/** The endings of the files in which each frame is saved. */
export const FORMS = [
  "csv",
  "numpy.csv",
  "jsonl",
  "python.jsonl",
  "parquet",
  "xlsx",
  ...ORIENTATIONS.map((name) => `${name}.json`),
];
