// A profile against a saved one, its baseline.

import { refuseUsage } from "../exit.js";
import { labelOf, type Point } from "./flags.js";
import { type Measurement, measurementsOf, type Profile, speedsOf } from "./saved.js";
import { margin, mean } from "./statistics.js";

export interface Change {
  readonly point: Point;
  readonly baselineTokensPerSecond: number;
  readonly tokensPerSecond: number;
  /** As a share of the baseline's speed. Below 0 is slower. */
  readonly change: number;
  /** Half the 95% interval of `change`. Unknown if either side has one repeat. */
  readonly noise: number | undefined;
  readonly verdict: "regression" | "slower" | "faster" | "within noise";
  /** Milliseconds gained or lost in each phase. */
  readonly phases: Readonly<Record<string, number>>;
}

export interface Comparison {
  /** The loss that is allowed, as a share. */
  readonly threshold: number;
  readonly regression: boolean;
  /** What else has changed, and may be the cause. */
  readonly differences: readonly string[];
  readonly changes: readonly Change[];
}

const keyOf = (point: Point): string => labelOf(point).split(" ").sort().join(" ");

/** Call it before measuring too: a profile that lacks a point is refused. */
export function baselineAt(baseline: Profile, point: Point): Measurement {
  const saved = measurementsOf(baseline);
  const found = saved.find((each) => keyOf(each.point) === keyOf(point));
  const had = baseline.sweep ? `the points ${saved.map((each) => labelOf(each.point)).join(", ")}` : "no sweep";
  const wanted = labelOf(point) || "a run with no sweep";
  return (
    found ??
    refuseUsage(`The profile of --compare has ${had}, and so lacks ${wanted}. Give both runs the same --sweep.`)
  );
}

function changeOf(before: Measurement, after: Measurement, threshold: number): Change {
  const [old, now] = [speedsOf(before), speedsOf(after)];
  const change = mean(now) / mean(old) - 1;
  const spread = margin(old, now);
  const noise = spread === undefined ? undefined : spread / mean(old);
  const loss = -change > threshold ? "regression" : "slower";
  return {
    point: after.point,
    baselineTokensPerSecond: mean(old),
    tokensPerSecond: mean(now),
    change,
    noise,
    verdict: Math.abs(change) <= (noise ?? 0) ? "within noise" : change > 0 ? "faster" : loss,
    phases: Object.fromEntries(
      Object.entries(after.phases).map(([name, ms]) => [name, ms - (before.phases[name] ?? 0)]),
    ),
  };
}

function differencesOf(baseline: Profile, profile: Profile): string[] {
  const facts = ({ cpu, kernels, cores }: Profile["machine"], { settings, inputs }: Measurement) => ({
    ...{ cpu, kernels, cores, inputs: inputs.digest },
    ...settings,
  });
  const before: Record<string, unknown> = {
    ...baseline.versions,
    ...facts(baseline.machine, baselineAt(baseline, profile.point)),
  };
  const after: Record<string, unknown> = { ...profile.versions, ...facts(profile.machine, profile) };
  const shown = (value: unknown) => JSON.stringify(value) ?? "unset";
  return Object.keys({ ...before, ...after })
    .filter((name) => shown(before[name]) !== shown(after[name]))
    .map((name) => `${name} was ${shown(before[name])} and is ${shown(after[name])}`);
}

/** A regression is a loss of speed that is past both the threshold and the noise. */
export function compare(baseline: Profile, profile: Profile, threshold: number): Comparison {
  const changes = measurementsOf(profile).map((each) => changeOf(baselineAt(baseline, each.point), each, threshold));
  const regression = changes.some(({ verdict }) => verdict === "regression");
  return { threshold, regression, differences: differencesOf(baseline, profile), changes };
}
