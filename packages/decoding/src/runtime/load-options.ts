import { availableParallelism } from "node:os";
import { SteerbeamError } from "@steerbeam/core-native";
import type { z } from "zod";
import type { CheckpointOptions, LoadProgress } from "../checkpoint/types.js";
import type { Precision } from "../models/model.js";
import { abortSignal, callback, quote, schemasOf, settings, validate } from "../validate.js";
import type { Device, EngineOptions } from "./engine.js";

/** How to load any model. */
export interface LoadOptions extends CheckpointOptions {
  /** Default: `int8` on the CPU and `fp16` on CUDA. `fp32` is exact, and `int4` is the smallest. */
  readonly precision?: Precision;
  /** Default `cpu`. */
  readonly device?: Device;
  /** Default: the machine's, up to 8. */
  readonly threads?: number;
}

const { batch: _, maxMemory: __, promptCache: ___, longContext: ____, ...everyModel } = schemasOf("load");

export const LOAD_SETTINGS = {
  ...everyModel,
  signal: abortSignal,
  onProgress: callback<(progress: LoadProgress) => void>(),
};

/** Past this, the threads of a decoder step wait for memory and for each other. */
const MOST_DEFAULT_THREADS = 8;

/** Checks a model's name and options, and fills in the defaults. */
export function resolveLoadOptions(
  name: string,
  options: LoadOptions = {},
  schema: z.ZodType<LoadOptions> = settings(LOAD_SETTINGS).partial(),
): EngineOptions & CheckpointOptions {
  if (typeof name !== "string" || name.trim() === "") {
    throw new SteerbeamError("INVALID_OPTION", `A model is a hub name or a folder, but got ${quote(name)}.`);
  }
  const { device = "cpu", precision, threads, ...rest } = validate(schema, options);
  return {
    ...rest,
    device,
    precision: precision ?? (device === "cpu" ? "int8" : "fp16"),
    threads: threads ?? Math.min(availableParallelism(), MOST_DEFAULT_THREADS),
  };
}
