// The checkpoint and the GGUF files. They take 5 GB and minutes to make, so all checkouts share them.
import { existsSync, renameSync, rmdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { LLAMA_1B, writeCheckpoint } from "../../../tools/gpu-kit/checkpoints.ts";
import { convertOnce, type GgufType } from "../../support/gguf.ts";
import { LIBGGML } from "./llama-cpp.ts";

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
