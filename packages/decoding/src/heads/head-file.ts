// A trained head on disk: a safetensors file, whose metadata says what it is and which model it belongs to.
import { createHash } from "node:crypto";
import { constants } from "node:fs";
import { access, copyFile, link, rename, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { readBytes } from "../checkpoint/files.js";
import { hasCode, messageOf, publish, unlessMissing } from "../checkpoint/system.js";
import { openSafetensors } from "../checkpoint/weights/safetensors.js";
import type { BaseModel } from "./base-model.js";

export interface HeadFormat<Settings> {
  /** As in `steerbeam train KIND`. */
  readonly kind: string;
  /** Raise it whenever the settings, the arrays or the features that they weigh change their meaning. */
  readonly version: number;
  /** The first version that `settings` still reads. Default: the present one. */
  readonly oldest?: number;
  readonly settings: z.ZodType<Settings>;
}

export interface Head<Settings> {
  readonly base: BaseModel;
  /** Anything that JSON can hold. */
  readonly settings: Settings;
  readonly arrays: Readonly<Record<string, Float32Array>>;
}

export type StoredHead<Settings> = Awaited<ReturnType<typeof readHead<Settings>>>;

export interface SaveOptions {
  /** Replace a file that is already there. Default false. */
  readonly overwrite?: boolean;
}

const LENGTH_BYTES = 8;
const OPENING = '{"__metadata__":{"steerbeam"';
const IDENTITY = z.object({ steerbeam: z.string(), version: z.string().regex(/^\d+$/) });
const CONTENTS = z.object({ base: z.string(), settings: z.string(), checksum: z.string() });
const BASE = z.object({ name: z.string(), digest: z.string() });

/** Puts the arrays one after another. The checksum covers all that is read back, and the place of each array. */
function layOut(base: string, settings: string, arrays: Head<unknown>["arrays"]) {
  const tensors: Record<string, { dtype: string; shape: number[]; data_offsets: number[] }> = {};
  let end = 0;
  for (const [name, values] of Object.entries(arrays)) {
    tensors[name] = { dtype: "F32", shape: [values.length], data_offsets: [end, end + values.byteLength] };
    end += values.byteLength;
  }
  const data = Buffer.concat(Object.values(arrays).map((a) => Buffer.from(a.buffer, a.byteOffset, a.byteLength)));
  const names = Object.keys(tensors).sort();
  const covered = JSON.stringify([base, settings, names.map((name) => [name, ...tensors[name]!.data_offsets])]);
  return { tensors, data, checksum: createHash("sha256").update(covered).update(data).digest("hex") };
}

function encode<Settings>({ kind, version }: HeadFormat<Settings>, head: Head<Settings>): Buffer {
  const [diverged] = Object.entries(head.arrays).find(([, values]) => !values.every(Number.isFinite)) ?? [];
  if (diverged) {
    throw new SteerbeamError("TRAINING_FAILED", `Training diverged: the ${kind}'s ${diverged} are not all finite.`);
  }
  const [base, settings] = [JSON.stringify(head.base), JSON.stringify(head.settings)];
  const { tensors, data, checksum } = layOut(base, settings, head.arrays);
  const metadata = { steerbeam: kind, version: String(version), base, settings, checksum };
  const json = Buffer.from(JSON.stringify({ __metadata__: metadata, ...tensors }));
  const header = Buffer.alloc(LENGTH_BYTES + Math.ceil(json.length / 8) * 8, " ");
  header.writeBigUInt64LE(BigInt(header.length - LENGTH_BYTES));
  json.copy(header, LENGTH_BYTES);
  return Buffer.concat([header, data]);
}

const exists = (path: string) =>
  new SteerbeamError("OUTPUT_EXISTS", `${path} already exists. Name another file, or replace it with \`overwrite\`.`);

const unwritable = (path: string, why: string) =>
  new SteerbeamError(
    "OUTPUT_NOT_WRITABLE",
    `Cannot write ${path} (${why}). Name a file in a folder that can be written.`,
  );

/** Call it before training, so that a head that could not be saved costs no time. */
export async function checkHeadPath(path: string, { overwrite = false }: SaveOptions = {}): Promise<void> {
  const fail = (error: unknown) => Promise.reject(unwritable(path, messageOf(error)));
  const status = await unlessMissing(stat(path)).catch(fail);
  if (status !== undefined && !status.isFile()) throw unwritable(path, "it is not a plain file");
  if (status !== undefined && !overwrite) throw exists(path);
  await access(`${dirname(path)}/`, constants.W_OK).catch(fail);
}

/** A link, unlike a rename, fails if the name is taken. Some file systems have no links. */
const moveNew: typeof rename = (from, to) => link(from, to).catch(() => copyFile(from, to, constants.COPYFILE_EXCL));

/** The file appears whole or not at all. */
export async function writeHead<Settings>(
  path: string,
  format: HeadFormat<Settings>,
  head: Head<Settings>,
  options: SaveOptions = {},
): Promise<void> {
  const bytes = encode(format, head);
  await checkHeadPath(path, options);
  const write = (draft: string) => writeFile(draft, bytes, { flush: true });
  await publish(path, write, options.overwrite ? rename : moveNew).catch((error) => {
    throw hasCode(error, "EEXIST") ? exists(path) : unwritable(path, messageOf(error));
  });
}

function parse<T>(text: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

const withArticle = (kind: string) => `${/^[aeiou]/.test(kind) ? "an" : "a"} ${kind}`;

/** The caller checks the base model, with `checkBaseModel`, once it has found one. */
export async function readHead<Settings>(path: string, format: HeadFormat<Settings>) {
  const { kind, version, oldest = version, settings: schema } = format;
  const damaged = (fault: string) =>
    new SteerbeamError("DAMAGED_FILE", `${path} is damaged: ${fault}. Copy it again, or train it again.`);
  await using file = await openSafetensors(path).catch(() => undefined);
  const found = IDENTITY.safeParse(file?.metadata).data;
  if (
    !found &&
    OPENING.startsWith((await readBytes(path)).toString("utf8", LENGTH_BYTES, LENGTH_BYTES + OPENING.length))
  ) {
    throw damaged("it is cut off, or its header is broken");
  }
  if (!file || found?.steerbeam !== kind) {
    const what = found ? `${withArticle(found.steerbeam)}, not` : "not";
    throw new SteerbeamError(
      "WRONG_KIND_OF_FILE",
      `${path} is ${what} ${withArticle(kind)}. Name a file that "steerbeam train ${kind}" wrote.`,
    );
  }
  if (Number(found.version) > version || Number(found.version) < oldest) {
    const fix = Number(found.version) > version ? "Upgrade Steerbeam, or train it again" : "Train it again";
    throw new SteerbeamError(
      "UNSUPPORTED_VERSION",
      `${path} is ${withArticle(kind)} of format version ${found.version}, and this Steerbeam reads version ${version}. ${fix}.`,
    );
  }

  const stored = CONTENTS.safeParse(file.metadata).data;
  if (stored === undefined) throw damaged("its header is incomplete");
  const arrays: Record<string, Float32Array> = {};
  for (const name of file.names)
    arrays[name] = await file.read(name).catch(() => Promise.reject(damaged(`its ${name} cannot be read`)));
  if (layOut(stored.base, stored.settings, arrays).checksum !== stored.checksum) throw damaged("its checksum is wrong");
  const [base, settings] = [parse(stored.base, BASE), parse(stored.settings, schema)];
  if (base === undefined || settings === undefined) throw damaged(`its settings are not those of ${withArticle(kind)}`);
  /** Throws unless the file has an array of this name and length. */
  const array = (name: string, length: number) => {
    if (arrays[name]?.length !== length) throw damaged(`it should have ${length} ${name}`);
    return arrays[name];
  };
  return { base, settings: settings as Settings, arrays, array };
}
