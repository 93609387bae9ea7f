// A trained copy gate, its file, and the checks that tie it to one model.
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { resolveCheckpoint } from "../../checkpoint/index.js";
import type { Checkpoint, CheckpointOptions } from "../../checkpoint/types.js";
import { quote } from "../../validate.js";
import { type BaseModel, checkBaseModel } from "../base-model.js";
import { type HeadFormat, readHead, type SaveOptions, writeHead } from "../head-file.js";

/** Decides at each step how much of the probability goes to the source's own tokens. It fits one model. */
export interface CopyGate {
  /** The model that it was trained on. */
  readonly model: string;
}

/** `weights` has a value for each of the gate's `inputs`, and then the bias. */
const FORMAT: HeadFormat<{ inputs: number }> = {
  kind: "copy-gate",
  version: 1,
  settings: z.object({ inputs: z.int().positive() }),
};

export class TrainedGate implements CopyGate {
  /** `name` is for messages. */
  constructor(
    readonly name: string,
    readonly base: BaseModel,
    readonly weights: Float32Array,
  ) {}

  get model(): string {
    return this.base.name;
  }

  save(path: string, options?: SaveOptions): Promise<void> {
    const { base, weights } = this;
    return writeHead(path, FORMAT, { base, settings: { inputs: weights.length - 1 }, arrays: { weights } }, options);
  }
}

export const copyGateSchema = z.custom<CopyGate>((value) => value instanceof TrainedGate, "a gate from loadCopyGate()");

/** Reads a file that `steerbeam train copy-gate` wrote. */
export async function loadCopyGate(path: string): Promise<CopyGate> {
  if (typeof path !== "string" || path === "") {
    throw new SteerbeamError("INVALID_OPTION", `A copy gate is loaded from a file's path, but got ${quote(path)}.`);
  }
  const { base, settings, array } = await readHead(path, FORMAT);
  return new TrainedGate(path, base, array("weights", settings.inputs + 1));
}

/** The function that it returns gives a gate's weights, after checking once that the gate fits this checkpoint. */
export function gateReader(checkpoint: Checkpoint): (gate: CopyGate) => Promise<Float32Array> {
  const checks = new WeakMap<CopyGate, Promise<void>>();
  return async (gate) => {
    const { name, base, weights } = gate as TrainedGate;
    if (!checks.has(gate)) checks.set(gate, checkBaseModel(name, base, checkpoint));
    await checks.get(gate);
    return weights;
  };
}

/** As `loadCopyGate`, but refuses another model's gate at once, and not at its first use. */
export async function loadCopyGateFor(path: string, model: string, options: CheckpointOptions): Promise<CopyGate> {
  const gate = await loadCopyGate(path);
  await gateReader(await resolveCheckpoint(model, options))(gate);
  return gate;
}
