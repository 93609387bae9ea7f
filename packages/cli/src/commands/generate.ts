import type { Command } from "commander";
import { EXIT } from "../exit.js";
import { addGenerationFlags, controlsOf, type GenerationFlags, refuseUsage } from "../generate/flags.js";
import type { Outcome } from "../generate/inputs.js";
import { jsonRow } from "../generate/json-row.js";
import { forTerminal } from "../generate/terminal.js";
import { reserveOutput } from "../io/output.js";
import { report } from "../messages.js";

interface Flags extends GenerationFlags {
  readonly output?: string;
  readonly overwrite?: boolean;
  readonly json?: boolean;
}

function formatFor(flags: Flags): (outcome: Outcome) => string {
  if (flags.json || /\.jsonl$/i.test(flags.output ?? "")) {
    const shared = controlsOf(flags);
    return (outcome) => jsonRow(outcome, shared);
  }
  if (flags.input !== undefined && (flags.best ?? 1) > 1)
    refuseUsage("Plain output has one line for each row. With --best, add --json.");
  const terminal = (flags.output ?? "-") === "-" && process.stdout.isTTY;
  return (outcome) => {
    // A failed row leaves an empty line, and a file's rows take one line each, so that lines and rows stay aligned.
    if ("error" in outcome) return "";
    const outputs = [outcome.result, ...outcome.result.alternatives];
    if (terminal) return outputs.map(forTerminal).join("\n\n");
    const oneLine = flags.input !== undefined || outputs.length > 1;
    return outputs.map(({ text }) => (oneLine ? text.replace(/\s*[\r\n]\s*/g, " ") : text)).join("\n");
  };
}

function reportProblems(outcome: Outcome): void {
  const place = outcome.line === undefined ? "" : `line ${outcome.line}: `;
  if ("error" in outcome) report("error", outcome.error.message);
  else for (const { message } of outcome.result.warnings) report("warning", place + message);
}

async function generate(text: string | undefined, flags: Flags): Promise<void> {
  // Loaded here, so that other commands and --help start without the decoder.
  const [{ openInputs, outcomesOf }, { Job }] = await Promise.all([
    import("../generate/inputs.js"),
    import("../generate/job.js"),
  ]);
  const inputs = await openInputs(text, flags);
  const format = formatFor(flags);
  const output = await reserveOutput(flags.output, {
    inputs: flags.input ? [flags.input] : [],
    overwrite: flags.overwrite,
  });
  const job = await Job.load(flags);
  try {
    let rows = 0;
    let failed = 0;
    try {
      for await (const outcome of outcomesOf(inputs, job, flags.batch)) {
        rows++;
        if ("error" in outcome) failed++;
        reportProblems(outcome);
        await output.write(format(outcome));
      }
    } finally {
      await output.close();
    }
    if (failed === 0) return;
    report("error", `${failed} of ${rows} rows failed.`);
    process.exitCode = EXIT.failed;
  } finally {
    await job.dispose();
  }
}

export function addGenerateCommand(program: Command): void {
  const command = program
    .command("generate")
    .description("write text that holds the required phrases and follows a plan of sentences")
    .argument("[text]", "the source; without it, standard input or the rows of --input");
  addGenerationFlags(command)
    .optionsGroup("Output:")
    .option("--output <file>", "default: standard output; a name ending in .jsonl implies --json")
    .option("--overwrite", "replace the output file if it exists")
    .option("--json", "one JSON object for each input")
    .action(generate);
}
