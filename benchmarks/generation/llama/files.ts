// The checkpoint and the GGUF files. They take 5 GB and minutes to make, so all checkouts share them.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { LLAMA_1B, writeCheckpoint } from "../../../tools/gpu-kit/checkpoints.ts";
import { convertOnce, type GgufType } from "../../support/gguf.ts";
import { LIBGGML, VERSION } from "./llama-cpp.ts";

const FOLDER = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "steerbeam-bench");

/** Gives its folder. */
export function seededLlama(): string {
  const [folder, partial] = [join(FOLDER, "Llama-1B"), join(FOLDER, "partial")];
  if (existsSync(folder)) return folder;
  renameSync(writeCheckpoint(partial, LLAMA_1B), folder);
  rmdirSync(partial);
  return folder;
}

export const ggufOf = (model: string, type: GgufType): string =>
  convertOnce(model, join(FOLDER, `${basename(model)}-${type}.gguf`), type, LIBGGML);

/** Keeps a result of llama.cpp that depends only on its version and on `inputs`. */
export async function measuredOnce<Result>(inputs: unknown, measure: () => Promise<Result>): Promise<Result> {
  const key = createHash("sha256")
    .update(JSON.stringify([VERSION, inputs]))
    .digest("hex");
  const file = join(FOLDER, `result-${key.slice(0, 16)}.json`);
  if (!existsSync(file)) writeFileSync(file, JSON.stringify(await measure()));
  return JSON.parse(readFileSync(file, "utf8")) as Result;
}
