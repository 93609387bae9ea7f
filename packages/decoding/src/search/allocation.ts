// Which of a step's candidates keep a place in the beam. Each counts as far along as the tokens that it no longer owes.
import { allocateBanks } from "@steerbeam/core-native";

export interface Contender {
  readonly score: number;
  /** From 0 to the top bank. */
  readonly bank: number;
  /** Equal for those that have reached the same goals. */
  readonly goals: number;
}

/** Gives the indices of those that stay, best first. */
export type Allocation = (contenders: readonly Contender[], topBank: number, places: number) => number[];

const bestFirst = (contenders: readonly Contender[]): number[] =>
  contenders.map((_, index) => index).sort((a, b) => contenders[b]!.score - contenders[a]!.score || a - b);

/** Dynamic beam allocation (Post and Vilar, 2018): the banks share the places evenly. */
export const evenly: Allocation = (contenders, topBank, places) => {
  // With one bank, the way to the addon and back would cost more than the work.
  if (topBank === 0) return bestFirst(contenders).slice(0, places);
  const scores = new Float64Array(contenders.map(({ score }) => score));
  const banks = new Int32Array(contenders.map(({ bank }) => bank));
  return Array.from(allocateBanks(scores, banks, topBank + 1, places));
};

/** The share of a lag that is counted from the best with the same goals, and what each better one with those goals adds. */
const OWN_SET = { share: 0.3, crowding: 0.3 };

/**
 * A contender's lag is how far its score is behind the best of those that are at least as far along, and the least lag
 * wins. So a bank is sure of a place only while it leads all the banks above it, and the other places go where the race
 * is close. They are spread over the sets of goals (Lu et al., 2021), since the goals that are cheapest to reach first may
 * leave no good way to the others. One that lags by more than `margin` gets no place even if there is room.
 */
export const byLag =
  (margin = Infinity): Allocation =>
  (contenders, topBank, places) => {
    const leads = new Float64Array(topBank + 2).fill(-Infinity);
    for (const { score, bank } of contenders) leads[bank] = Math.max(leads[bank]!, score);
    for (let bank = topBank; bank >= 0; bank--) leads[bank] = Math.max(leads[bank]!, leads[bank + 1]!);
    const sets = new Map<string, { best: number; count: number }>();
    const led = new Set<number>();
    const lagOf = ({ score, bank, goals }: Contender): number => {
      const key = `${bank} ${goals}`;
      const set = sets.get(key) ?? sets.set(key, { best: score, count: 0 }).get(key)!;
      const lag = (1 - OWN_SET.share) * (leads[bank]! - score) + OWN_SET.share * (set.best - score);
      const crowding = OWN_SET.crowding * set.count++;
      // Of those that tie for a bank's lead, only one goes before all others.
      return lag === 0 && led.size < led.add(bank).size ? -1 : lag + crowding;
    };
    const byScore = (a: number, b: number) => contenders[b]!.score - contenders[a]!.score;
    return [...contenders.keys()]
      .sort(byScore)
      .map((index) => ({ index, lag: lagOf(contenders[index]!) }))
      .filter(({ lag }) => lag <= margin)
      .sort((a, b) => a.lag - b.lag || contenders[b.index]!.bank - contenders[a.index]!.bank)
      .slice(0, places)
      .map(({ index }) => index)
      .sort(byScore);
  };
