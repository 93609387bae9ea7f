// The report's sections, which the terminal and the HTML page share.
import { counted, listed, percent, printable } from "../messages.js";
import { tableLines } from "../table.js";
import type { Comparison } from "./compare.js";
import { labelOf } from "./flags.js";
import { type Ranking, rankingOf } from "./ranking.js";
import { type Limit, type Measurement, type Operators, type Profile, speedsOf } from "./saved.js";
import { margin, ratio, sum } from "./statistics.js";

export interface Section {
  readonly id:
    | "run"
    | "speed"
    | "speculation"
    | "phases"
    | "operators"
    | "encoderOperators"
    | "limit"
    | "sweep"
    | "comparison";
  readonly title: string;
  /** A table with a head holds figures, and one without holds a name and a text in each row. */
  readonly head?: readonly string[];
  readonly rows: readonly (readonly string[])[];
  readonly notes?: readonly string[];
}

/** Three digits, or all those before the point. */
function figure(value: number): string {
  return Math.abs(value) >= 100 ? Math.round(value).toLocaleString("en") : value.toFixed(Math.abs(value) >= 10 ? 1 : 2);
}
const signed = (value: number, shown: (size: number) => string) => (value < 0 ? "-" : "+") + shown(Math.abs(value));
const kilobytes = (bytes: number) => `${figure(bytes / 1e3)} kB`;
const megabytes = (bytes: number) => `${figure(bytes / 1e6)} MB`;
const spread = ({ p50, p95, p99 }: Measurement["stepMs"]) =>
  `p50 ${figure(p50)}, p95 ${figure(p95)}, p99 ${figure(p99)} ms`;
const rougeScores = (rouge: Record<string, number>) => Object.values(rouge).map((f1) => (100 * f1).toFixed(1));

function speed(measurement: Measurement): string {
  const noise = margin(speedsOf(measurement));
  return figure(measurement.tokensPerSecond) + (noise === undefined ? "" : ` ± ${figure(noise)}`);
}

function runSection({ settings, inputs, machine, versions, samples, loadMs, created }: Profile): Section {
  const { model, precision, device, threads, runtime, ...others } = settings;
  const given = Object.entries(others).map(([name, value]) => `${name} ${JSON.stringify(value)}`);
  const failed = inputs.failed > 0 ? `; ${inputs.failed} more failed` : "";
  return {
    id: "run",
    title: "Run",
    rows: [
      ["model", `${model}, ${precision} on ${device}, ${counted(Number(threads), "thread")}, ${runtime} runtime`],
      ...(given.length > 0 ? [["settings", given.join(", ")]] : []),
      ["inputs", `${inputs.count}, of ${Math.round(inputs.contextTokens)} tokens on average${failed}`],
      ["repeats", `${samples.length}, finished at ${created}`],
      ["machine", `${machine.cpu}, ${counted(machine.cores, "core")}, ${machine.kernels}`],
      ["versions", `Steerbeam ${versions.steerbeam}, ONNX Runtime ${versions.onnxRuntime}, Node ${versions.node}`],
      ["load", `${figure(loadMs)} ms, in no other figure`],
    ],
  };
}

function speedSection(profile: Profile): Section {
  const { rouge, cuda, slots } = profile;
  const rows = [
    ["wall time", `${figure(profile.wallMs)} ms a repeat`],
    ["tokens a second", `${speed(profile)} returned, ${figure(profile.rowsPerSecond)} explored`],
    ["inputs a second", figure(profile.inputsPerSecond)],
    rouge && ["ROUGE-1, 2, L", rougeScores(rouge).join(", ")],
    ["first token", spread(profile.firstTokenMs)],
    ["step", spread(profile.stepMs)],
    ["rows a step", `${figure(profile.rowsPerStep)}, after merging saved ${percent(profile.mergedShare)}`],
    ["K/V slots", `${figure(slots.mean)} on average, ${slots.peak} at most`],
    ["peak memory", megabytes(profile.peakMemoryBytes)],
    cuda && ["copies a step", `${kilobytes(cuda.bytesToDevice)} to the GPU, ${kilobytes(cuda.bytesFromDevice)} back`],
    cuda && ["GPU memory", cuda.memoryBytes === undefined ? "not shown by nvidia-smi" : megabytes(cuda.memoryBytes)],
  ];
  return { id: "speed", title: "Speed", rows: rows.filter((row) => row !== undefined) };
}

type Speculation = NonNullable<Measurement["speculation"]>;

const savedShare = ({ stepsSaved, stepsTaken }: Speculation) => percent(ratio(stepsSaved, stepsSaved + stepsTaken));

function speculationSection(speculation: Speculation, { sourceTokens }: Measurement["settings"]): Section {
  const { guessed, used, stepsSaved, stepsTaken } = speculation;
  const whole = (count: number) => Math.round(count).toLocaleString("en");
  return {
    id: "speculation",
    title: "Speculation, in a repeat",
    rows: [
      ["guesses made", whole(guessed)],
      ["guesses used", `${whole(used)} (${percent(ratio(used, guessed))})`],
      [
        "steps saved",
        `${whole(stepsSaved)} of the inputs' ${whole(stepsSaved + stepsTaken)} (${savedShare(speculation)})`,
      ],
    ],
    notes:
      sourceTokens && guessed > 0 ? ["Made-up sources repeat one sentence. Judge speculation on real inputs."] : [],
  };
}

function phaseSection({ phases, wallMs }: Measurement): Section {
  const times: [string, number][] = [...Object.entries(phases), ["all phases", sum(Object.values(phases))]];
  const rows = times.map(([name, ms]) => [name, figure(ms), percent(ms / wallMs)]);
  return { id: "phases", title: "Phases", head: ["phase", "ms", "of wall time"], rows };
}

function operatorSection(id: Section["id"], title: string, operators: Operators = []): Section | undefined {
  if (operators.length === 0) return undefined;
  const groups = [...new Set(operators.map(({ group }) => group))].map((name) => {
    const own = operators.filter(({ group }) => group === name);
    const largest = own.slice(0, 3).map(({ operator, share }) => `${operator} ${percent(share)}`);
    return { name, total: sum(own.map(({ share }) => share)), detail: largest.join(", ") };
  });
  const rows = groups
    .sort((a, b) => b.total - a.total)
    .map((each) => [each.name, `${percent(each.total)} (${each.detail})`]);
  return { id, title, rows };
}

function limitSection({ bound, reached, machine, step }: Limit): Section {
  const row = (name: string, amount: number, peak: number, unit: string) => [
    name,
    `${figure(amount / 1e6)} M${unit}`,
    `${figure(ratio(amount, step.ms) / 1e6)} G${unit}/s`,
    `${figure(peak / 1e9)} G${unit}/s`,
  ];
  return {
    id: "limit",
    title: "Distance to the limit",
    head: ["", "a step", "reached", "this machine"],
    rows: [
      row("memory", step.bytes, machine.bytesPerSecond, "B"),
      row("arithmetic", step.operations, machine.operationsPerSecond, "op"),
    ],
    notes: [`The model step is bound by ${bound}, and runs at ${percent(reached)} of the limit.`],
  };
}

function verdictOf({ fastest, second, lead, noise, rivals }: Ranking): string {
  const name = labelOf(fastest);
  if (noise === undefined)
    return `${name} was fastest, but one repeat cannot tell a winner from noise. Raise --repeats.`;
  if (rivals.length > 0) {
    return `Noise hides the winner: ${name} was fastest, but within the noise of ${listed(rivals.map(labelOf))}. Raise --repeats, on an idle machine.`;
  }
  return `The winner is ${name}: ${percent(lead)} ± ${percent(noise)} more tokens a second than ${labelOf(second)}.`;
}

function sweepSection(sweep: readonly Measurement[], ranking: Ranking | undefined): Section {
  const guessed = sweep.some(({ speculation }) => speculation?.guessed);
  const scored = sweep.every(({ rouge }) => rouge);
  const limited = sweep.every(({ limit }) => limit);
  const head = ["point", "tokens/s", "step p50", "p99", "rows", ...(guessed ? ["steps saved"] : []), "memory"];
  return {
    id: "sweep",
    title: "Sweep",
    head: [...head, ...(limited ? ["of the limit"] : []), ...(scored ? ["ROUGE-1", "2", "L"] : [])],
    rows: sweep.map((each) => [
      labelOf(each.point),
      speed(each),
      ...[each.stepMs.p50, each.stepMs.p99, each.rowsPerStep].map(figure),
      ...(guessed ? [each.speculation ? savedShare(each.speculation) : percent(0)] : []),
      megabytes(each.peakMemoryBytes),
      ...(limited ? [`${percent(each.limit!.reached)} ${each.limit!.bound}`] : []),
      ...(scored ? rougeScores(each.rouge!) : []),
    ]),
    notes: [...(ranking ? [verdictOf(ranking)] : []), `The sections above are for ${labelOf(sweep[0]!.point)}.`],
  };
}

function comparisonSection({ changes, threshold, differences }: Comparison): Section {
  const rows = changes.map((each) => {
    const [phase, ms] = Object.entries(each.phases).reduce((a, b) => (Math.abs(b[1]) > Math.abs(a[1]) ? b : a));
    return [
      labelOf(each.point) || "tokens/s",
      figure(each.baselineTokensPerSecond),
      figure(each.tokensPerSecond),
      signed(each.change, percent),
      each.noise === undefined ? "unknown" : `± ${percent(each.noise)}`,
      `${phase} ${signed(ms, figure)} ms`,
      each.verdict,
    ];
  });
  const noisy = changes.some(
    ({ noise, verdict }) => noise === undefined || (verdict === "within noise" && noise > threshold),
  );
  return {
    id: "comparison",
    title: "Against the baseline",
    head: ["", "baseline", "this run", "change", "noise", "moved most", "verdict"],
    rows,
    notes: [
      `A regression is a loss past both ${percent(threshold)} and the noise, a 95% interval over the repeats.`,
      ...(noisy ? ["The noise could hide a loss of that size, or pass for one. Raise --repeats."] : []),
      ...differences.map((difference) => `Changed: ${difference}.`),
    ],
  };
}

export function sectionsOf(profile: Profile, comparison: Comparison | undefined): Section[] {
  const { speculation, operators, encoderOperators, limit, sweep } = profile;
  return [
    runSection(profile),
    speedSection(profile),
    speculation && speculationSection(speculation, profile.settings),
    phaseSection(profile),
    operatorSection("encoderOperators", "Inside the encoder, or the prompt's pass", encoderOperators),
    operatorSection("operators", "Inside the model step", operators),
    limit && limitSection(limit),
    sweep && sweepSection(sweep, rankingOf(profile)),
    comparison && comparisonSection(comparison),
  ].filter((section) => section !== undefined);
}

export function asText(sections: readonly Section[]): string {
  const blocks = sections.map(({ title, head, rows, notes = [] }) => {
    const table = head ? tableLines([head, ...rows], 1) : tableLines(rows);
    return [title, ...table, ...notes].join("\n  ");
  });
  return printable(blocks.join("\n\n"));
}
