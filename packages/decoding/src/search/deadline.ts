/** The time that a call's searches may take. It runs from when the first of them starts. */
export class Deadline {
  /** Whether a search has had to stop for it. */
  missed = false;
  #at: number | undefined;

  constructor(readonly seconds: number) {}

  start(): void {
    this.#at ??= performance.now() + 1000 * this.seconds;
  }

  /** Starts the time, and gives a deadline for the first half of what is left of it. */
  firstHalf(): Deadline {
    this.start();
    const half = new Deadline((this.#at! - performance.now()) / 2000);
    half.start();
    return half;
  }

  /** A search that is told so must stop. */
  isUp(): boolean {
    this.missed ||= performance.now() >= this.#at!;
    return this.missed;
  }
}
