/** What is assumed until steps of different sizes have been seen, and how much evidence that is worth, in rows². */
const USUAL_SHARE = 0.04;
const TRUST = 1;
const LEAST_SHARE = 0.015;
/** The weight of the latest step. */
const RATE = 0.03;
/** The first steps also bring the weights into memory. */
const COLD_STEPS = 2;

/** Fits a line to the time of recent steps against their rows. */
export class RowCost {
  #seen = -COLD_STEPS;
  #rows = 0;
  #time = 0;
  #variance = 0;
  #covariance = 0;

  /** The time that one more row takes, as a share of what a step takes whatever its rows. */
  get share(): number {
    if (this.#seen <= 0) return USUAL_SHARE;
    const usual = (USUAL_SHARE * this.#time) / (1 + USUAL_SHARE * this.#rows);
    const slope = (this.#covariance + TRUST * usual) / (this.#variance + TRUST);
    return Math.max(LEAST_SHARE, slope / Math.max(Math.abs(slope), this.#time - slope * this.#rows));
  }

  note(rows: number, ms: number): void {
    if (++this.#seen <= 0) return;
    const { share } = this;
    // One step that the machine held up says nothing about rows.
    const expected = (this.#time * (1 + share * rows)) / (1 + share * this.#rows);
    const [more, longer] = [rows - this.#rows, Math.min(ms, 2 * expected || ms) - this.#time];
    const rate = Math.max(RATE, 1 / this.#seen);
    this.#rows += rate * more;
    this.#time += rate * longer;
    this.#variance = (1 - rate) * (this.#variance + rate * more * more);
    this.#covariance = (1 - rate) * (this.#covariance + rate * more * longer);
  }
}
