// A profile as it is saved. A field may be added as optional; any other change needs a new version, and a reader for
// the old one.
import { readFile } from "node:fs/promises";
import { SteerbeamError } from "@steerbeam/metrics";
import { z } from "zod";
import { fileError } from "../io/file-error.js";

export const FORMAT = { format: "steerbeam-profile", version: 1 } as const;

const hasFields = (value: object) => Object.keys(value).length > 0;
const amount = z.number().nonnegative();
const amounts = z.array(amount);
const byName = z.record(z.string(), amount).refine(hasFields);
const operators = z.array(z.object({ group: z.string(), operator: z.string(), share: amount }));
const percentiles = z.object({ p50: amount, p95: amount, p99: amount });

/** One timed run over the inputs. */
const sample = z.object({
  wallMs: z.number().positive(),
  inputs: amount,
  tokens: z.number().positive(),
  phases: byName,
  firstTokenMs: amounts,
  steps: z.object({ ms: amounts, rows: amounts, slots: amounts }),
});

const limit = z.object({
  bound: z.enum(["memory", "arithmetic"]),
  /** The least time that the steps could take, over the time that they took. */
  reached: amount,
  machine: z.object({ bytesPerSecond: amount, operationsPerSecond: amount }),
  /** Means. */
  step: z.object({ ms: amount, bytes: amount, operations: amount }),
});

const measurement = z.object({
  point: z.record(z.string(), z.union([z.number(), z.string()])),
  settings: z
    .record(z.string(), z.union([z.number(), z.string(), z.boolean(), z.array(z.string()).readonly()]))
    .refine(({ model, threads }) => typeof model === "string" && typeof threads === "number"),
  inputs: z.object({ count: amount, failed: amount, contextTokens: amount, digest: z.string() }),
  loadMs: amount,
  wallMs: z.number().positive(),
  tokensPerSecond: amount,
  inputsPerSecond: amount,
  rowsPerSecond: amount,
  firstTokenMs: percentiles,
  stepMs: percentiles,
  rowsPerStep: amount,
  mergedShare: amount,
  slots: z.object({ mean: amount, peak: amount }),
  peakMemoryBytes: amount,
  phases: byName,
  /** Sums over the inputs, for a mean repeat. A step that several inputs share is taken by each. */
  speculation: z.object({ guessed: amount, used: amount, stepsSaved: amount, stepsTaken: amount }).optional(),
  rouge: z.object({ rouge1: amount, rouge2: amount, rougeL: amount }).optional(),
  /** In the decoder's step, and in the pass over a source or a prompt. */
  operators: operators.optional(),
  encoderOperators: operators.optional(),
  limit: limit.optional(),
  cuda: z.object({ bytesToDevice: amount, bytesFromDevice: amount, memoryBytes: amount.optional() }).optional(),
  samples: z.array(sample).min(1),
});

/** Its own figures are those of the sweep's first point. */
const profile = z.object({
  format: z.literal(FORMAT.format),
  version: z.literal(FORMAT.version),
  created: z.string(),
  machine: z.object({ cpu: z.string(), kernels: z.string(), cores: amount, memoryBytes: amount, platform: z.string() }),
  versions: z.object({ steerbeam: z.string(), onnxRuntime: z.string(), node: z.string() }),
  ...measurement.shape,
  sweep: z
    .array(measurement.refine(({ point }) => hasFields(point)))
    .min(1)
    .optional(),
  /** The share by which the sweep's first point was faster or slower when it was measured again, after the last. */
  drift: amount.optional(),
});

export type Sample = z.infer<typeof sample>;
export type Limit = z.infer<typeof limit>;
export type Operators = z.infer<typeof operators>;
export type Measurement = z.infer<typeof measurement>;
export type Profile = z.infer<typeof profile>;

export const measurementsOf = (saved: Profile): Measurement[] => saved.sweep ?? [saved];

export const speedsOf = ({ samples }: Pick<Measurement, "samples">): number[] =>
  samples.map(({ tokens, wallMs }) => (1000 * tokens) / wallMs);

export async function readProfile(path: string): Promise<Profile> {
  const text = await readFile(path, "utf8").catch((cause) => {
    throw fileError("read", path, cause);
  });
  const refuse = (problem: string, fix = "Save one with `steerbeam profile --output FILE`."): never => {
    throw new SteerbeamError("INVALID_PROFILE", `${path} ${problem}. ${fix}`);
  };
  let saved: { format?: unknown; version?: unknown } | null = null;
  try {
    saved = JSON.parse(text);
  } catch {
    refuse("is not JSON");
  }
  if (saved?.format !== FORMAT.format) return refuse("is not a profile");
  if (typeof saved.version === "number" && saved.version > FORMAT.version) {
    refuse(`has format version ${saved.version}, and this release reads ${FORMAT.version}`, "Update Steerbeam.");
  }
  const result = profile.safeParse(saved);
  return result.success ? result.data : refuse(`is damaged at ${result.error.issues[0]!.path.join(".")}`);
}
