export interface Settings {
  readonly data: string;
  /** Where results are kept, so that a run resumes. */
  readonly work: string;
  readonly threads: number;
  /** 0 for the even rows, which are for tuning, and 1 for the odd. */
  readonly parity: number;
  readonly count: number;
}
