import { existsSync } from "node:fs";
import { SteerbeamError } from "@steerbeam/core-native";
import { resolveCheckpoint } from "../../checkpoint/index.js";
import { buildOnEncoder } from "../../runtime/encoder.js";
import { LOAD_SETTINGS, type LoadOptions, resolveLoadOptions } from "../../runtime/load-options.js";
import { quote, settings, text } from "../../validate.js";
import { loadHead } from "../trainer.js";
import { DEFAULT_NAME_TAGGER, entityExtractor } from "./entities.js";
import type { Extractor } from "./extractor.js";
import { EXTRACTOR_FORMAT, trainedExtractor } from "./trained.js";

export interface ExtractorOptions extends LoadOptions {
  /** For `entities`, the named-entity checkpoint. For a file, where its encoder is now, if it has moved. */
  readonly model?: string;
}

const SCHEMA = settings({ ...LOAD_SETTINGS, model: text }).partial();

/** Loads `"entities"`, or a file from `steerbeam train extractor`. */
export async function loadExtractor(name: string, options: ExtractorOptions = {}): Promise<Extractor> {
  const loading = resolveLoadOptions(name, options, SCHEMA);
  if (name === "entities") {
    const checkpoint = await resolveCheckpoint(options.model ?? DEFAULT_NAME_TAGGER, loading);
    return buildOnEncoder(checkpoint, { kind: "tokens" }, loading, entityExtractor);
  }
  if (existsSync(name)) return loadHead(name, EXTRACTOR_FORMAT, options, trainedExtractor);
  const advice = 'Name "entities", or a file that "steerbeam train extractor" wrote.';
  throw new SteerbeamError("UNREADABLE_FILE", `There is no extractor ${quote(name)}. ${advice}`);
}
