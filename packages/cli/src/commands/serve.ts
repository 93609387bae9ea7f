import type { Command } from "commander";
import { addLoadingFlags } from "../generate/flags.js";
import { parseNumber } from "../model-options.js";
import type { ServeFlags } from "../serve/run.js";

export function addServeCommand(program: Command): void {
  const command = program
    .command("serve")
    .description("answer OpenAI's chat and completion requests over HTTP, with the controls of generate")
    .option("--host <address>", "any but loopback needs a key in STEERBEAM_API_KEY", "127.0.0.1")
    .option("--port <n>", "0 picks a free one", parseNumber, 8000)
    .option("--max-queue <n>", "requests that may wait, beyond those of --batch", parseNumber, 64);
  addLoadingFlags(command).action(async (flags: ServeFlags) => {
    const { serve } = await import("../serve/run.js");
    await serve(flags);
  });
}
