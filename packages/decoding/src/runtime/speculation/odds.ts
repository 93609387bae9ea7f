/** How many of an input's own rounds the experience of earlier inputs is worth. */
const TRUST = 6;
const MEMORY = 0.97;

/** How often each kind of round was guessed whole. It learns from guesses that were never run, too. */
export class Odds {
  readonly #tallies = new Map<number, { hits: number; rounds: number }>();

  constructor(private readonly earlier?: Odds) {}

  of(kind: number): number {
    const { hits = 0, rounds = 0 } = this.#tallies.get(kind) ?? {};
    const [prior, trust] = this.earlier ? [this.earlier.of(kind), TRUST] : [0.4, 1];
    return (hits + trust * prior) / (rounds + trust);
  }

  note(kind: number, hit: boolean): void {
    const { hits = 0, rounds = 0 } = this.#tallies.get(kind) ?? {};
    this.#tallies.set(kind, { hits: MEMORY * hits + Number(hit), rounds: MEMORY * rounds + 1 });
    this.earlier?.note(kind, hit);
  }
}
