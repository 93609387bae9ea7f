import type { Command } from "commander";
import { addGenerationFlags } from "../generate/flags.js";
import { addProfileFlags, type ProfileFlags } from "../profile/flags.js";

export function addProfileCommand(program: Command): void {
  const command = program
    .command("profile")
    .description("time a run of generate, and show where each millisecond goes")
    .argument("[text]", "the source; without it, standard input, the rows of --input, or --source-tokens");
  addProfileFlags(addGenerationFlags(command)).action(async (text: string | undefined, flags: ProfileFlags) => {
    // Loaded here, so that other commands and --help start without the decoder.
    const { runProfile } = await import("../profile/run.js");
    await runProfile(text, flags);
  });
}
