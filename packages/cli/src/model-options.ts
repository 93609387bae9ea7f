// The flags of every command that loads a model.
import type { LoadOptions } from "@steerbeam/decoding";
import { type Command, InvalidArgumentError, Option } from "commander";
import { showLoadProgress } from "./progress.js";

export type ModelFlags = Pick<LoadOptions, "precision" | "device" | "threads" | "revision">;

/** Parses a flag's number. Its range is the library's to check. */
export function parseNumber(value: string): number {
  if (value.trim() === "" || !Number.isFinite(Number(value))) throw new InvalidArgumentError("It must be a number.");
  return Number(value);
}

/** `help` is for a command whose defaults differ. */
export function addModelOptions(command: Command, help: { precision?: string; threads?: string } = {}): Command {
  return command
    .option("--revision <name>", "a branch, tag or commit of a hub model")
    .addOption(
      new Option(
        "--precision <name>",
        help.precision ?? "default: int8 on the CPU, fp16 on CUDA; fp32 is exact",
      ).choices(["int8", "fp32", "fp16"]),
    )
    .addOption(new Option("--device <name>", "default: cpu").choices(["cpu", "cuda"]))
    .option("--threads <n>", help.threads ?? "default: the machine's, up to 8", parseNumber);
}

export function loadOptionsOf({ precision, device, threads, revision }: ModelFlags): LoadOptions {
  return { precision, device, threads, revision, onProgress: showLoadProgress() };
}
