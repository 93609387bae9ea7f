import type { Command } from "commander";
import { addLoadingFlags, type GenerationFlags } from "../generate/flags.js";

export function addWorkerCommand(program: Command): void {
  const command = program
    .command("worker")
    .description("run the rows of generate --queue, for runs that name the same model and files")
    .requiredOption("--queue <url>", "the Redis to take rows from: redis://host:6379");
  addLoadingFlags(command).action(async ({ queue, ...flags }: GenerationFlags & { queue: string }) => {
    const { serve } = await import("../queue/worker.js");
    await serve(queue, flags);
  });
}
