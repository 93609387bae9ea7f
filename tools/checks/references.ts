// The files that tools/reference/make_generations.py writes: transformers' outputs for real inputs.
import { z } from "zod";
import { usageError } from "../support/flags.ts";
import { readRows } from "../support/rows.ts";

const Reference = z.object({
  model: z.string(),
  id: z.string(),
  source: z.string(),
  options: z
    .object({ beams: z.int(), maxNewTokens: z.int().optional(), chat: z.boolean().optional() })
    .transform((options) => ({ ...options, sample: false })),
  tokenIds: z.array(z.int()),
  text: z.string(),
});
export type Reference = z.infer<typeof Reference>;

/** Each file holds one model's outputs. */
export function readReferences(paths: readonly string[]): { model: string; rows: Reference[] }[] {
  if (paths.length === 0) usageError("Name at least one file that tools/reference/make_generations.py wrote.");
  return paths.map((path) => {
    const rows = readRows(path, Reference);
    return { model: rows[0]?.model ?? usageError(`${path} is empty.`), rows };
  });
}
