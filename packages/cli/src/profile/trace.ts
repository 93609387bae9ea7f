// A run's events in the Chrome trace format, which Perfetto opens.
import type { Phase, ProfileEvent } from "@steerbeam/decoding";
import type { Run } from "./summary.js";

const TRACKS: Readonly<Record<Phase, string>> = {
  tokenize: "tokenizer",
  detokenize: "tokenizer",
  encode: "model",
  model: "model",
  select: "model",
  schedule: "scheduler",
  rules: "searches",
  banks: "searches",
  search: "searches",
  guide: "guide",
};
const ORDER = ["steps", "model", "scheduler", "searches", "guide", "inputs", "tokenizer"];

function sliceOf(event: ProfileEvent): { track: string; name: string; args?: object } {
  if (event.kind === "phase") return { track: TRACKS[event.phase], name: event.phase };
  if (event.kind === "input") {
    return { track: "inputs", name: "input", args: { contextTokens: event.contextTokens, ...event.speculation } };
  }
  const { kind, start, end, ...args } = event;
  return { track: "steps", name: kind, args };
}

function* processOf(pid: number, label: string, run: Run): Generator<object> {
  // Whole microseconds, so that slices which touch do not overlap by a rounding error.
  const clock = (ms: number) => Math.round(1000 * (ms - run.start));
  // Perfetto drops slices that overlap on one thread, so a track has as many threads as it needs.
  const threads: { readonly track: string; busyUntil: number }[] = [];
  yield { ph: "M", name: "process_name", pid, args: { name: label } };
  for (const event of run.events.toSorted((a, b) => a.start - b.start)) {
    const { track, name, args } = sliceOf(event);
    const [ts, end] = [clock(event.start), clock(event.end)];
    let index = threads.findIndex((thread) => thread.track === track && thread.busyUntil <= ts);
    if (index < 0) index = threads.length;
    threads[index] = { track, busyUntil: end };
    yield { ph: "X", name, cat: event.kind, pid, tid: index + 1, ts, dur: end - ts, args };
    if (event.kind !== "step") continue;
    yield { ph: "C", name: "rows", pid, ts, args: { count: event.rows } };
    yield { ph: "C", name: "K/V slots", pid, ts, args: { count: event.slots } };
  }
  for (const [index, { track }] of threads.entries()) {
    yield { ph: "M", name: "thread_name", pid, tid: index + 1, args: { name: track } };
    yield { ph: "M", name: "thread_sort_index", pid, tid: index + 1, args: { sort_index: ORDER.indexOf(track) } };
  }
}

/** A process for each run. It comes a line at a time, as a long run's trace would not fit in one string. */
export function* traceLines(runs: readonly { readonly label: string; readonly run: Run }[]): Generator<string> {
  let lead = '{"displayTimeUnit":"ms","traceEvents":[';
  for (const [index, { label, run }] of runs.entries()) {
    for (const event of processOf(index + 1, label, run)) {
      yield lead + JSON.stringify(event);
      lead = ",";
    }
  }
  yield "]}";
}
