import type { LoadProgress } from "@steerbeam/decoding";
import { Presets, SingleBar } from "cli-progress";

/** Downloads smaller than this are over before a bar could be read. */
const WORTH_SHOWING = 5e6;

function label({ stage, name, total }: LoadProgress): string {
  return stage === "download" ? `Downloading ${name} (${Math.round(total / 1e6)} MB)` : `Building ${name} (once)`;
}

/** Shows each download and build on stderr: as a bar in a terminal, and as one line in a pipe. */
export function showLoadProgress(): (progress: LoadProgress) => void {
  const bar = new SingleBar(
    { format: "{bar} {percentage}% {label}", barsize: 24, clearOnComplete: true, linewrap: true },
    Presets.rect,
  );
  let current: string | undefined;
  return (progress) => {
    if (progress.stage === "download" && progress.total < WORTH_SHOWING) return;
    const text = label(progress);
    if (text !== current) {
      current = text;
      bar.stop();
      if (process.stderr.isTTY) bar.start(progress.total, 0, { label: text });
      else console.error(text);
    }
    bar.update(progress.done);
    if (progress.done >= progress.total) bar.stop();
  };
}
