// What passes between the reader and its child process.

export interface Request {
  /** The file's name in messages. */
  readonly name: string;
  /** The folded names of the fields that the command reads. */
  readonly known: ReadonlySet<string>;
}

interface DecodedRow {
  readonly number: number;
  /** JSON or a CSV record. A row without it is over the size limit, or has the problem given. */
  readonly text?: string;
  readonly problem?: string;
  readonly code?: string;
}

export type Decoded = DecodedRow | { readonly warning: string };
