// What every trainer shares: its options, and the saving and loading of a head that sits on a frozen encoder.
import { stat } from "node:fs/promises";
import { dirname, relative, resolve, sep } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import type { z } from "zod";
import { resolveCheckpoint } from "../checkpoint/index.js";
import { buildOnEncoder, type Encoder } from "../runtime/encoder.js";
import { LOAD_SETTINGS, type LoadOptions, resolveLoadOptions } from "../runtime/load-options.js";
import { callback, flag, settings, text, wholeNumber } from "../validate.js";
import { checkBaseModel, identify } from "./base-model.js";
import {
  checkHeadPath,
  type Head,
  type HeadFormat,
  readHead,
  type SaveOptions,
  type StoredHead,
  writeHead,
} from "./head-file.js";

export interface TrainerOptions extends LoadOptions {
  /** Decides the split, the order of the examples and any random weights. Default 0. */
  readonly seed?: number;
  /** Called as training goes on, with the name of the stage and the share of it that is done. */
  readonly onTraining?: (stage: string, share: number) => void;
}

/** `model` is the encoder, by hub name or folder. */
export type EncoderOptions = LoadOptions & { readonly model?: string };
export type HeadTraining = TrainerOptions & EncoderOptions & SaveOptions;

export const TRAINER_OPTIONS = { ...LOAD_SETTINGS, seed: wholeNumber(0, 2 ** 32 - 1), onTraining: callback() };

/** Checks the options and the output path, and finds the encoder. `own` has the options of this kind of head. */
export async function startTraining(file: string, defaultModel: string, options: HeadTraining, own: z.ZodRawShape) {
  const { model = defaultModel, seed = 0, revision } = options;
  const schema = settings({ ...TRAINER_OPTIONS, model: text, overwrite: flag, ...own }).partial();
  const loading = resolveLoadOptions(model, options, schema);
  await checkHeadPath(file, options);
  const checkpoint = await resolveCheckpoint(model, loading);

  async function save<Settings>(format: HeadFormat<Settings>, head: Omit<Head<Settings>, "base">): Promise<void> {
    // A folder is stored as a path from the head's file, with a dot first, so that the two can move together.
    const isFolder = (await stat(model).catch(() => undefined))?.isDirectory();
    const name = isFolder ? [".", ...relative(dirname(file), model).split(sep)].join("/") : model;
    const base = { ...(await identify(checkpoint)), name };
    await writeHead(file, format, { ...head, base, settings: { ...head.settings, revision } }, options);
  }
  return { checkpoint, loading, seed, save };
}

/** Reads a head, and builds on the encoder that it was trained on. That is where the file says, or at `model`. */
export async function loadHead<Settings extends { layer?: number; revision?: string }, T extends object>(
  file: string,
  format: HeadFormat<Settings>,
  options: EncoderOptions,
  make: (head: StoredHead<Settings>, encoder: Encoder) => T | Promise<T>,
) {
  const loading = resolveLoadOptions(file, options, settings({ ...LOAD_SETTINGS, model: text }).partial());
  const head = await readHead(file, format);
  const name = head.base.name.startsWith(".") ? resolve(dirname(file), head.base.name) : head.base.name;
  const { model, revision = model === undefined ? head.settings.revision : undefined } = options;
  const checkpoint = await resolveCheckpoint(model ?? name, { ...loading, revision }).catch((cause) => {
    if (model !== undefined || cause.code !== "MODEL_NOT_FOUND") throw cause;
    const message = `${file} was trained on the encoder ${name}, which is not there now. Put it back, or train again.`;
    throw new SteerbeamError("MODEL_NOT_FOUND", message, { cause });
  });
  await checkBaseModel(file, { ...head.base, name }, checkpoint);
  const { layer } = head.settings;
  return buildOnEncoder(checkpoint, { kind: "hidden", layer }, loading, (encoder) => make(head, encoder));
}
