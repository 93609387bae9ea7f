// Preloaded into a run, to print what it used as its last line on stderr.
import { cpuSeconds, peakBytes } from "../../tools/support/usage.ts";

process.on("exit", () => console.error(JSON.stringify({ cpu: cpuSeconds(), mb: peakBytes() / 2 ** 20 })));
