// The fastest point of a sweep, and whether it stands out from the noise.
import type { Point } from "./flags.js";
import { type Profile, speedsOf } from "./saved.js";
import { margin, mean } from "./statistics.js";

export interface Ranking {
  /** By mean tokens a second. */
  readonly fastest: Point;
  readonly second: Point;
  /** Of the fastest over the second, as a share of the second's speed. */
  readonly lead: number;
  /** Half the 95% interval of `lead`, or the machine's drift if that is more. Unknown with one repeat. */
  readonly noise: number | undefined;
  /** The points that the fastest does not beat by more than the noise. It is the winner if there are none. */
  readonly rivals: readonly Point[];
}

/** Undefined unless the profile has two points or more. */
export function rankingOf({ sweep = [], drift = 0 }: Profile): Ranking | undefined {
  const [fastest, ...others] = sweep
    .map((each) => ({ point: each.point, speeds: speedsOf(each) }))
    .sort((a, b) => mean(b.speeds) - mean(a.speeds));
  if (!fastest || others.length === 0) return undefined;
  const gaps = others.map(({ point, speeds }) => {
    const spread = margin(fastest.speeds, speeds);
    const noise = spread === undefined ? undefined : Math.max(spread / mean(speeds), drift);
    return { point, lead: mean(fastest.speeds) / mean(speeds) - 1, noise };
  });
  const { point: second, lead, noise } = gaps[0]!;
  const rivals = gaps.filter((gap) => gap.lead <= (gap.noise ?? Infinity)).map(({ point }) => point);
  return { fastest: fastest.point, second, lead, noise, rivals };
}
