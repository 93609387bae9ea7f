import { SteerbeamError } from "@steerbeam/core-native";
import { LOAD_SETTINGS, type LoadOptions, resolveLoadOptions } from "../load-options.js";
import { quote, settings, text } from "../validate.js";
import { DEFAULT_NAME_TAGGER, loadEntities } from "./entities.js";
import type { Extractor } from "./extractor.js";

export interface ExtractorOptions extends LoadOptions {
  /** For `entities`, the named-entity checkpoint. For a file, where its encoder is now, if it has moved. */
  readonly model?: string;
}

const SCHEMA = settings({ ...LOAD_SETTINGS, model: text }).partial();

/** Loads `"entities"`, or a file from `steerbeam train extractor`. */
export async function loadExtractor(name: string, options: ExtractorOptions = {}): Promise<Extractor> {
  const loading = resolveLoadOptions(name, options, SCHEMA);
  if (name === "entities") return loadEntities(options.model ?? DEFAULT_NAME_TAGGER, loading);
  throw new SteerbeamError("INVALID_OPTION", `There is no extractor ${quote(name)}. Use "entities".`);
}
