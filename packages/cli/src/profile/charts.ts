// The page's charts, as Chart.js configurations. They are plain data, so the page's own script stays tiny.
import type { Comparison } from "./compare.js";
import { labelOf } from "./flags.js";
import { type Limit, type Measurement, measurementsOf, type Profile } from "./saved.js";
import type { Section } from "./sections.js";
import { ratio } from "./statistics.js";

export interface Chart {
  readonly caption: string;
  readonly config: object;
}

/** Tableau's ten, one for each phase. */
const COLOURS = "#76b7b2 #59a14f #bab0ac #4e79a7 #f28e2b #edc948 #e15759 #b07aa1 #ff9da7 #9c755f".split(" ");
const [BLUE, ORANGE] = [COLOURS[3]!, COLOURS[4]!];
/** The order for a few curves, in which neighbours differ most. */
const CURVES = [3, 4, 1, 6, 7, 0, 5, 9, 8, 2].map((index) => COLOURS[index]!);

const coloured = (colour: string) => ({ borderColor: colour, backgroundColor: colour });
const axis = (text: string, rest: object = {}) => ({ title: { display: true, text }, ...rest });

function chart(
  caption: string,
  type: string,
  data: { labels?: unknown[]; datasets: object[] },
  options: object,
): Chart {
  const legend = { display: data.datasets.length > 1, position: "bottom", labels: { boxWidth: 12 } };
  const usual = { animation: false, maintainAspectRatio: false, plugins: { legend } };
  return { caption, config: { type, data, options: { ...usual, ...options } } };
}

const sideways = (unit: string) => ({
  indexAxis: "y",
  scales: { x: axis(unit), y: { grid: { display: false }, ticks: { autoSkip: false } } },
});

function bars(caption: string, unit: string, entries: readonly [string, number][], colours: readonly string[]): Chart {
  const datasets = [{ data: entries.map(([, value]) => value), backgroundColor: colours }];
  return chart(caption, "bar", { labels: entries.map(([name]) => name), datasets }, sideways(unit));
}

function latencyChart({ samples }: Measurement): Chart {
  const { ms, rows } = samples.at(-1)!.steps;
  const line = (values: readonly number[]) => ({
    data: values.map((y, index) => ({ x: index + 1, y })),
    showLine: true,
    pointRadius: values.length > 1 ? 0 : 3,
    borderWidth: 1.5,
  });
  const datasets = [
    { label: "latency", ...line(ms), ...coloured(BLUE) },
    { label: "rows", ...line(rows), ...coloured(ORANGE), yAxisID: "rows", stepped: true },
  ];
  const scales = {
    x: axis("step", { bounds: "data" }),
    y: axis("ms", { min: 0 }),
    rows: axis("rows", { min: 0, grace: "10%", ticks: { precision: 0 }, position: "right", grid: { display: false } }),
  };
  const interaction = { mode: "index", intersect: false };
  return chart("Latency along the steps of the last repeat", "scatter", { datasets }, { scales, interaction });
}

function rooflineChart({ machine, step }: Limit): Chart {
  const ridge = machine.operationsPerSecond / machine.bytesPerSecond;
  const run = { x: ratio(step.operations, step.bytes), y: ratio(step.operations, step.ms) / 1e6 };
  const roof = [Math.min(ridge, run.x || ridge) / 4, ridge, 4 * Math.max(ridge, run.x)].map((x) => ({
    x,
    y: Math.min(machine.operationsPerSecond, x * machine.bytesPerSecond) / 1e9,
  }));
  const datasets = [
    { label: "the mean step", data: [run], pointRadius: 6, ...coloured(ORANGE) },
    { label: "this machine's limit", data: roof, showLine: true, pointRadius: 0, ...coloured(BLUE) },
  ];
  const logarithmic = { type: "logarithmic", ticks: { maxTicksLimit: 8, maxRotation: 0 } };
  const scales = { x: axis("operations for each byte read", logarithmic), y: axis("Gop/s", logarithmic) };
  return chart("Roofline: memory bounds the slope, and arithmetic the flat", "scatter", { datasets }, { scales });
}

/** The x axis is the setting with most values. Each combination of the others is a curve. */
function curves(sweep: readonly Measurement[], unit: string, read: (measurement: Measurement) => number): Chart {
  const valuesOf = (name: string) => [...new Set(sweep.map(({ point }) => String(point[name])))];
  const along = Object.keys(sweep[0]!.point).reduce((a, b) => (valuesOf(b).length > valuesOf(a).length ? b : a));
  const curveOf = ({ point: { [along]: _, ...others } }: Measurement) => labelOf(others);
  const datasets = [...new Set(sweep.map(curveOf))].map((label, index) => ({
    label,
    data: sweep.filter((each) => curveOf(each) === label).map(read),
    ...coloured(CURVES[index % CURVES.length]!),
  }));
  const scales = { x: axis(along, { offset: true }), y: axis(unit, { min: 0 }) };
  return chart(`${unit} by ${along}`, "line", { labels: valuesOf(along), datasets }, { scales });
}

function sweepCharts(sweep: readonly Measurement[]): Chart[] {
  const datasets = Object.keys(sweep[0]!.phases).map((label, index) => ({
    label,
    data: sweep.map(({ phases }) => phases[label]),
    ...coloured(COLOURS[index]!),
  }));
  const stacked = { indexAxis: "y", scales: { x: axis("ms a repeat", { stacked: true }), y: { stacked: true } } };
  return [
    curves(sweep, "Tokens a second", (each) => each.tokensPerSecond),
    curves(sweep, "Median step (ms)", (each) => each.stepMs.p50),
    ...(sweep.every(({ rouge }) => rouge) ? [curves(sweep, "ROUGE-L", (each) => 100 * each.rouge!.rougeL)] : []),
    chart("Phases of each point", "bar", { labels: sweep.map(({ point }) => labelOf(point)), datasets }, stacked),
  ];
}

/** A pair of bars for each entry. */
function pairedBars(
  caption: string,
  unit: string,
  entries: readonly [name: string, before: number, after: number][],
): Chart {
  const datasets = [
    { label: "baseline", data: entries.map(([, before]) => before), ...coloured(ORANGE) },
    { label: "this run", data: entries.map(([, , after]) => after), ...coloured(BLUE) },
  ];
  return chart(caption, "bar", { labels: entries.map(([name]) => name), datasets }, sideways(unit));
}

function comparisonCharts({ changes }: Comparison, { phases, point }: Measurement): Chart[] {
  const gained = changes[0]!.phases;
  return [
    pairedBars(
      "Speed",
      "tokens a second",
      changes.map((each) => [labelOf(each.point), each.baselineTokensPerSecond, each.tokensPerSecond]),
    ),
    pairedBars(
      `Time by phase ${labelOf(point) && `at ${labelOf(point)}`}`.trim(),
      "ms a repeat",
      Object.entries(phases).map(([name, ms]) => [name, ms - gained[name]!, ms]),
    ),
  ];
}

export function chartsFor(id: Section["id"], profile: Profile, comparison: Comparison | undefined): Chart[] {
  switch (id) {
    case "speed":
      return [latencyChart(profile)];
    case "phases":
      return [bars("Time by phase", "ms a repeat", Object.entries(profile.phases), COLOURS)];
    case "operators":
    case "encoderOperators": {
      const slowest = profile[id]!.slice(0, 8);
      const entries = slowest.map((each): [string, number] => [`${each.group}: ${each.operator}`, 100 * each.share]);
      return [bars("The slowest operators", "% of the time in operators", entries, [BLUE])];
    }
    case "limit":
      return [rooflineChart(profile.limit!)];
    case "sweep":
      return sweepCharts(measurementsOf(profile));
    case "comparison":
      return comparisonCharts(comparison!, measurementsOf(profile)[0]!);
    case "run":
    case "speculation":
      return [];
  }
}
