// From a guide's name to the guide, of whichever kind.
import { stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { resolveCheckpoint } from "../../checkpoint/index.js";
import { buildOnEncoder, isEntailment } from "../../runtime/encoder.js";
import { LOAD_SETTINGS, type LoadOptions, resolveLoadOptions } from "../../runtime/load-options.js";
import type { Guide } from "../../scorers/guide.js";
import { refuseClash, settings, text } from "../../validate.js";
import { classifierGuide } from "./classifier.js";
import { loadTrainedGuide } from "./trained.js";

export interface GuideOptions extends LoadOptions {
  /** For an NLI checkpoint: each label, and a sentence that its sentences entail, such as "This is praise." */
  readonly descriptions?: Readonly<Record<string, string>>;
  /** For a trained guide: where its encoder is now, if not where it was at training. */
  readonly model?: string;
}

const SHIPPED = ["meta-review"];

function areDescriptions(value: unknown): boolean {
  const entries = typeof value === "object" && value !== null && !Array.isArray(value) ? Object.entries(value) : [];
  return entries.length > 1 && entries.flat().every((each) => typeof each === "string" && each.trim() !== "");
}

const SCHEMA = settings({
  ...LOAD_SETTINGS,
  descriptions: z.custom(areDescriptions, "an object that gives each of two labels or more a sentence"),
  model: text,
}).partial();

/** The file of a trained guide, or `undefined` for a checkpoint. What is on disk goes first, as for any model. */
async function fileOf(name: string): Promise<string | undefined> {
  const status = await stat(name).catch(() => undefined);
  if (status !== undefined) return status.isDirectory() ? undefined : name;
  if (SHIPPED.includes(name)) return fileURLToPath(new URL(`../../../guides/${name}.guide`, import.meta.url));
  return name.endsWith(".guide") ? name : undefined;
}

function withOtherKinds(error: unknown): never {
  if (!(error instanceof SteerbeamError) || error.code !== "MODEL_NOT_FOUND") throw error;
  const kinds = `A guide is a classifier, a file from "steerbeam train guide", or ${SHIPPED.join(" or ")}.`;
  throw new SteerbeamError(error.code, `${error.message} ${kinds}`, { cause: error });
}

/**
 * Loads a guide for a plan: `"meta-review"`, a file that `steerbeam train guide` wrote, a classifier by hub name or
 * folder, or an NLI checkpoint with `descriptions`.
 */
export async function loadGuide(name: string, options: GuideOptions = {}): Promise<Guide> {
  const loading = resolveLoadOptions(name, options, SCHEMA);
  const { descriptions, model, ...rest } = options;
  const file = await fileOf(name);
  if (file !== undefined) {
    if (descriptions) refuseClash(`${name} is a trained guide, with labels of its own. Leave out \`descriptions\`.`);
    return loadTrainedGuide(file, { ...rest, model });
  }
  const checkpoint = await resolveCheckpoint(name, loading).catch(withOtherKinds);
  if (model !== undefined) refuseClash(`\`model\` is for a trained guide, and ${name} is a checkpoint. Leave it out.`);
  const isNli = Object.values(checkpoint.config.id2label ?? {}).some(isEntailment);
  if (isNli && !descriptions) refuseClash(`${name} is an NLI checkpoint. Give it your labels in \`descriptions\`.`);
  if (descriptions && !isNli) {
    refuseClash(
      `\`descriptions\` needs an NLI checkpoint, such as facebook/bart-large-mnli, and ${name} has no label "entailment".`,
    );
  }
  return buildOnEncoder(checkpoint, { kind: "sequence" }, loading, (encoder) => classifierGuide(encoder, descriptions));
}
