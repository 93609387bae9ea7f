// The kinds of generation flag, told from their definitions.
import { Command, type Option } from "commander";
import { addGenerationFlags, type GenerationFlags } from "./flags.js";

export function generationOptions(): readonly Option[] {
  return addGenerationFlags(new Command()).options;
}

/** Whether a flag names something to open, as its placeholder shows: `<file>`, `<name|dir>`. */
export function namesFile(option: Option): boolean {
  return /[<[].*\b(file|dir|folder|path)s?\b/.test(option.flags);
}

/** The files and folders that a run reads. */
export function filesOf(flags: GenerationFlags): string[] {
  const values = generationOptions()
    .filter(namesFile)
    .flatMap((option) => flags[option.attributeName() as keyof GenerationFlags]);
  return values.filter((value) => typeof value === "string");
}

/** Whether a flag says what to load and how. Those are a worker's own, and no job can set them. */
export function isForLoading(option: Option): boolean {
  return option.long !== "--input" && (namesFile(option) || option.helpGroupHeading === "Model:");
}
