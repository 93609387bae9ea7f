// From the events of timed runs to a profile's figures.
import { type ProfileEvent, phaseTimes } from "@steerbeam/decoding";
import { PHASES } from "@steerbeam/decoding/internal";
import { type Measurement, type Sample, speedsOf } from "./saved.js";
import { mean, most, percentiles, ratio, sum } from "./statistics.js";

/** One run over the inputs. */
export interface Run {
  readonly start: number;
  readonly wallMs: number;
  /** The inputs that did not fail, and their output tokens. */
  readonly inputs: number;
  readonly tokens: number;
  readonly peakMemoryBytes: number;
  readonly events: readonly ProfileEvent[];
}

type EventOf<Kind> = Extract<ProfileEvent, { kind: Kind }>;

export function eventsOf<Kind extends ProfileEvent["kind"]>(runs: readonly Run[], kind: Kind): EventOf<Kind>[] {
  const isWanted = (event: ProfileEvent): event is EventOf<Kind> => event.kind === kind;
  return runs.flatMap(({ events }) => events.filter(isWanted));
}

const toMicrosecond = (ms: number): number => Math.round(1000 * ms) / 1000;

function sampleOf(run: Run): Sample {
  const { wallMs, inputs, tokens, events } = run;
  const steps = eventsOf([run], "step");
  return {
    wallMs,
    inputs,
    tokens,
    phases: phaseTimes(events),
    firstTokenMs: eventsOf([run], "input").flatMap(({ start, firstToken }) =>
      firstToken === undefined ? [] : [toMicrosecond(firstToken - start)],
    ),
    steps: {
      ms: steps.map(({ start, end }) => toMicrosecond(end - start)),
      rows: steps.map(({ rows }) => rows),
      slots: steps.map(({ slots }) => slots),
    },
  };
}

function speculationOf(runs: readonly Run[]): Measurement["speculation"] {
  const counts = eventsOf(runs, "input").flatMap(({ speculation }) => speculation ?? []);
  if (counts.length === 0) return undefined;
  const perRun = (values: readonly number[]) => sum(values) / runs.length;
  return {
    guessed: perRun(counts.map(({ guessed }) => guessed)),
    used: perRun(counts.map(({ used }) => used)),
    stepsSaved: perRun(counts.map(({ stepsSaved }) => stepsSaved)),
    stepsTaken: perRun(eventsOf(runs, "step").map(({ inputs }) => inputs)),
  };
}

/** Times and rates are means over the runs, and percentiles are over all of them together. */
export function summarise(runs: readonly Run[]) {
  const samples = runs.map(sampleOf);
  const steps = eventsOf(runs, "step");
  const slots = steps.map((step) => step.slots);
  const perSecond = (count: (sample: Sample) => number) =>
    mean(samples.map((sample) => (1000 * count(sample)) / sample.wallMs));
  return {
    wallMs: mean(samples.map(({ wallMs }) => wallMs)),
    tokensPerSecond: mean(speedsOf({ samples })),
    inputsPerSecond: perSecond(({ inputs }) => inputs),
    rowsPerSecond: perSecond((sample) => sum(sample.steps.rows)),
    firstTokenMs: percentiles(samples.flatMap(({ firstTokenMs }) => firstTokenMs)),
    stepMs: percentiles(samples.flatMap((sample) => sample.steps.ms)),
    rowsPerStep: mean(steps.map(({ rows }) => rows)),
    mergedShare: ratio(sum(steps.map(({ merged }) => merged)), sum(steps.map(({ requests }) => requests))),
    speculation: speculationOf(runs),
    slots: { mean: mean(slots), peak: most(slots) },
    peakMemoryBytes: most(runs.map(({ peakMemoryBytes }) => peakMemoryBytes)),
    phases: Object.fromEntries(PHASES.map((phase) => [phase, mean(samples.map(({ phases }) => phases[phase]!))])),
    samples,
  };
}
