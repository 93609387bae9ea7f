import { OPTION_GROUPS } from "@steerbeam/decoding/options";
import type { Command } from "commander";
import { type GenerationFlags, isForLoading } from "../generate/flags.js";
import { addFlag } from "../model-options.js";

export function addWorkerCommand(program: Command): void {
  const command = program
    .command("worker")
    .description("run the rows of generate --queue, for runs that name the same model and files")
    .requiredOption("--queue <url>", "the Redis to take rows from: redis://host:6379");
  for (const [heading, specs] of Object.entries(OPTION_GROUPS)) {
    for (const [name, spec] of Object.entries(specs))
      if (isForLoading(spec)) addFlag(command.optionsGroup(`${heading}:`), name, spec);
  }
  command.action(async ({ queue, ...flags }: GenerationFlags & { queue: string }) => {
    const { serve } = await import("../queue/worker.js");
    await serve(queue, flags);
  });
}
