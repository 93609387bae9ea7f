/** The time that a call's searches may take. It runs from when the first of them starts. */
export class Deadline {
  /** Whether a search has had to stop for it. */
  missed = false;
  #at: number | undefined;

  constructor(readonly seconds: number) {}

  start(): void {
    this.#at ??= performance.now() + 1000 * this.seconds;
  }

  /** A search that is told so must stop. */
  isUp(): boolean {
    this.missed ||= performance.now() >= this.#at!;
    return this.missed;
  }
}
