import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { refuseClash } from "../validate.js";
import { type ModelFiles, unreadable } from "./files.js";
import { FolderFiles } from "./folder.js";
import { isHubName } from "./hub/cache.js";
import { HubFiles } from "./hub/files.js";
import { unlessMissing } from "./system.js";
import type { CheckpointOptions } from "./types.js";

/** A folder of that name if there is one, as in transformers; else the hub's model. */
export async function locate(name: string, options: CheckpointOptions): Promise<ModelFiles> {
  if (typeof name !== "string" || name.trim() === "") {
    throw new SteerbeamError("INVALID_OPTION", "Name a model: a hub name such as google-t5/t5-small, or a folder.");
  }
  const path = resolve(name.replace(/^~(?=$|[/\\])/, homedir));
  const status = await unlessMissing(stat(path)).catch((error) => Promise.reject(unreadable(name, error)));
  if (status?.isDirectory()) {
    if (options.revision === undefined) return new FolderFiles(name, path);
    refuseClash(`${name} is a folder, and only hub models have revisions. Leave out the revision.`);
  }
  if (status !== undefined) {
    throw new SteerbeamError(
      "MODEL_NOT_FOUND",
      `${name} is a file. Name the folder that holds the model's config.json, such as ${dirname(path)}.`,
    );
  }
  if (isHubName(name)) return HubFiles.open(name, options);
  throw new SteerbeamError(
    "MODEL_NOT_FOUND",
    `There is no folder ${path}, and "${name}" is not a hub name such as google-t5/t5-small. Check the spelling.`,
  );
}
