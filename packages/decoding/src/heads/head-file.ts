// A trained head on disk: a safetensors file, whose metadata says what it is and which model it belongs to.
import { createHash, randomBytes } from "node:crypto";
import { constants } from "node:fs";
import { access, copyFile, link, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { SteerbeamError } from "@steerbeam/core-native";
import { z } from "zod";
import { readBytes } from "../checkpoint/files.js";
import { hasCode, messageOf, unlessMissing } from "../checkpoint/system.js";
import type { BaseModel } from "./base-model.js";

export interface HeadFormat<Settings> {
  /** As in `steerbeam train KIND`. */
  readonly kind: string;
  /** Raise it whenever the settings, the arrays or the features that they weigh change their meaning. */
  readonly version: number;
  readonly settings: z.ZodType<Settings>;
}

export interface Head<Settings> {
  readonly base: BaseModel;
  /** Anything that JSON can hold. */
  readonly settings: Settings;
  readonly arrays: Readonly<Record<string, Float32Array>>;
}

export interface StoredHead<Settings> extends Head<Settings> {
  /** Throws unless the file has an array of this name and length. */
  array(name: string, length: number): Float32Array;
}

export interface SaveOptions {
  /** Replace a file that is already there. Default false. */
  readonly overwrite?: boolean;
}

const LENGTH_BYTES = 8;
const offset = z.int().nonnegative().multipleOf(4);
const IDENTITY = z.object({ __metadata__: z.object({ steerbeam: z.string(), version: z.string().regex(/^\d+$/) }) });
const HEADER = z
  .object({ __metadata__: z.object({ base: z.string(), settings: z.string(), checksum: z.string() }) })
  .catchall(z.object({ data_offsets: z.tuple([offset, offset]) }));
const BASE = z.object({ name: z.string(), digest: z.string() });

type Tensors = Record<string, { data_offsets: [number, number]; [field: string]: unknown }>;

/** Covers all that is read back, with the place of each array, in whatever order the header lists them. */
function checksumOf(base: string, settings: string, tensors: Tensors, data: Uint8Array): string {
  const names = Object.keys(tensors).sort();
  const header = JSON.stringify([base, settings, names.map((name) => [name, ...tensors[name]!.data_offsets])]);
  return createHash("sha256").update(header).update(data).digest("hex");
}

function encode<Settings>({ kind, version }: HeadFormat<Settings>, head: Head<Settings>): Buffer {
  const tensors: Tensors = {};
  let end = 0;
  for (const [name, values] of Object.entries(head.arrays)) {
    if (!values.every(Number.isFinite)) {
      throw new SteerbeamError("TRAINING_FAILED", `Training diverged: the ${kind}'s ${name} are not all finite.`);
    }
    tensors[name] = { dtype: "F32", shape: [values.length], data_offsets: [end, end + values.byteLength] };
    end += values.byteLength;
  }
  const data = Buffer.concat(Object.values(head.arrays).map((a) => Buffer.from(a.buffer, a.byteOffset, a.byteLength)));
  const [base, settings] = [JSON.stringify(head.base), JSON.stringify(head.settings)];
  const checksum = checksumOf(base, settings, tensors, data);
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

/** A link, unlike a rename, fails if the name is taken. Some file systems have none. */
async function publishNew(unfinished: string, path: string): Promise<void> {
  await link(unfinished, path).catch(() => copyFile(unfinished, path, constants.COPYFILE_EXCL));
}

/** The file appears whole or not at all. */
export async function writeHead<Settings>(
  path: string,
  format: HeadFormat<Settings>,
  head: Head<Settings>,
  options: SaveOptions = {},
): Promise<void> {
  const bytes = encode(format, head);
  await checkHeadPath(path, options);
  const unfinished = `${path}.unfinished-${randomBytes(6).toString("hex")}`;
  try {
    await writeFile(unfinished, bytes, { flush: true });
    await (options.overwrite ? rename : publishNew)(unfinished, path);
  } catch (error) {
    throw hasCode(error, "EEXIST") ? exists(path) : unwritable(path, messageOf(error));
  } finally {
    await rm(unfinished, { force: true });
  }
}

function parse<T>(text: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

const withArticle = (kind: string) => `${/^[aeiou]/.test(kind) ? "an" : "a"} ${kind}`;

function checkIdentity(path: string, { kind, version }: HeadFormat<unknown>, json: string): void {
  const found = parse(json, IDENTITY)?.__metadata__;
  if (found?.steerbeam !== kind) {
    const what = found ? `${withArticle(found.steerbeam)}, not` : "not";
    throw new SteerbeamError(
      "WRONG_KIND_OF_FILE",
      `${path} is ${what} ${withArticle(kind)}. Name a file that "steerbeam train ${kind}" wrote.`,
    );
  }
  if (Number(found.version) !== version) {
    const fix = Number(found.version) > version ? "Upgrade Steerbeam, or train it again" : "Train it again";
    throw new SteerbeamError(
      "UNSUPPORTED_VERSION",
      `${path} is ${withArticle(kind)} of format version ${found.version}, and this Steerbeam reads version ${version}. ${fix}.`,
    );
  }
}

/** The caller checks the base model, with `checkBaseModel`, once it has found one. */
export async function readHead<Settings>(path: string, format: HeadFormat<Settings>): Promise<StoredHead<Settings>> {
  const damaged = (fault: string) =>
    new SteerbeamError("DAMAGED_FILE", `${path} is damaged: ${fault}. Copy it again, or train it again.`);
  const bytes = await readBytes(path);
  if (bytes.length <= LENGTH_BYTES) throw damaged(`it has only ${bytes.length} bytes`);
  const dataStart = LENGTH_BYTES + Number(bytes.readBigUInt64LE());
  const json = bytes.toString("utf8", LENGTH_BYTES, Math.min(dataStart, bytes.length));
  const beginsAsHead = json.startsWith('{"__metadata__":{"steerbeam"'.slice(0, json.length));
  if (beginsAsHead && dataStart > bytes.length) throw damaged(`it is cut off after ${bytes.length} bytes`);
  const header = parse(json, HEADER);
  if (beginsAsHead && parse(json, IDENTITY) === undefined) throw damaged("its header does not parse");
  checkIdentity(path, format, json);
  if (header === undefined) throw damaged("its header is incomplete");

  const { __metadata__: metadata, ...tensors } = header;
  const data = bytes.subarray(dataStart);
  const size = dataStart + Math.max(0, ...Object.values(tensors).map(({ data_offsets }) => data_offsets[1]));
  if (size > bytes.length) throw damaged(`it is cut off after ${bytes.length} of ${size} bytes`);
  const checksum = checksumOf(metadata.base, metadata.settings, tensors, data);
  if (checksum !== metadata.checksum) throw damaged("its checksum is wrong");
  const [base, settings] = [parse(metadata.base, BASE), parse(metadata.settings, format.settings)];
  if (base === undefined || settings === undefined)
    throw damaged(`its settings are not those of ${withArticle(format.kind)}`);
  const arrays = Object.fromEntries(
    Object.entries(tensors).map(([name, { data_offsets }]) => [
      name,
      new Float32Array(Uint8Array.from(data.subarray(...data_offsets)).buffer),
    ]),
  );
  return {
    base,
    settings,
    arrays,
    array(name, length) {
      if (arrays[name]?.length !== length) throw damaged(`it should have ${length} ${name}`);
      return arrays[name];
    },
  };
}
