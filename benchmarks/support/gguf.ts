import { existsSync, mkdirSync, renameSync } from "node:fs";
import { dirname } from "node:path";
import { inRoot } from "../../tools/support/paths.ts";
import { pythonFor, runToStderr } from "../../tools/support/python.ts";

export type GgufType = "F16" | "Q8_0" | "Q4_0";

/** Converts a Llama for llama.cpp unless `file` exists, and returns `file`. Q4_0 needs the path of libggml-base. */
export function convertOnce(model: string, file: string, type: GgufType, library = ""): string {
  if (existsSync(file)) return file;
  mkdirSync(dirname(file), { recursive: true });
  const script = inRoot("benchmarks/support/to_gguf.py");
  runToStderr(pythonFor("benchmarks/support"), [script, model, `${file}.partial`, type, library]);
  renameSync(`${file}.partial`, file);
  return file;
}
