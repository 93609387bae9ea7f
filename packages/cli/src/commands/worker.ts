import type { Command } from "commander";
import { generationOptions, isForLoading } from "../generate/flag-kinds.js";
import type { GenerationFlags } from "../generate/flags.js";

export function addWorkerCommand(program: Command): void {
  const command = program
    .command("worker")
    .description("run the rows of generate --queue, for runs that name the same model and files")
    .requiredOption("--queue <url>", "the Redis to take rows from: redis://host:6379");
  for (const option of generationOptions().filter(isForLoading)) command.addOption(option);
  command.action(async ({ queue, ...flags }: GenerationFlags & { queue: string }) => {
    const { serve } = await import("../queue/worker.js");
    await serve(queue, flags);
  });
}
