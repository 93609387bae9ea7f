// What decides a run's output, as digests: for --resume to compare, and for a queue to match runs with workers.
// It is read from the table of options, so a new flag is covered as soon as it is added.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import {
  identify as identifyWeights,
  locate,
  resolveCheckpoint,
  resolveLoadOptions,
} from "@steerbeam/decoding/internal";
import { Command } from "commander";
import { fileError } from "../io/file-error.js";
import { textFilesIn } from "../io/folder.js";
import { statOf } from "../io/output.js";
import { addReadFlags } from "../io/read-flags.js";
import { flagOf } from "../messages.js";
import { VERSION } from "../version.js";
import { flagsWhere, type GenerationFlags, isForLoading } from "./flags.js";

/** From a flag, such as "--beams", to a digest of its value. */
export type Fingerprint = Readonly<Record<string, string>>;

/** A worker must match a run's version. A resumed run need not. */
export const VERSION_KEY = "the version of Steerbeam";

/** What a checkpoint's loader reads. Notes, logs and outputs may lie beside them. */
const MODEL_FILE =
  /\.(safetensors|model|spm|jinja)$|model.*\.bin$|(config|tokenizer|vocab|merges|tokens|map|index|modules)\.(json|txt)$/;
const WHOLE_MODEL = /^(model\.safetensors|pytorch_model\.bin)(\.index\.json)?$/;
const WEIGHTS = /\.(safetensors|bin)/;

export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 32);
}

async function fileDigest(path: string): Promise<string> {
  const hash = createHash("sha256");
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 18 })) hash.update(chunk);
  } catch (cause) {
    throw fileError("read", path, cause);
  }
  return hash.digest("hex");
}

async function folderDigest(folder: string, files: readonly string[]): Promise<string> {
  const hash = createHash("sha256");
  // A text that cannot be read fails alone, as a row.
  for (const file of files) hash.update(`${file} ${await fileDigest(join(folder, file)).catch(() => "")}\n`);
  return hash.digest("hex");
}

async function adapterBase(folder: string): Promise<{ name?: string; revision?: string }> {
  try {
    const config = JSON.parse(await readFile(join(folder, "adapter_config.json"), "utf8"));
    return { name: config.base_model_name_or_path, revision: config.revision ?? undefined };
  } catch {
    return {};
  }
}

const modelFilesIn = async (folder: string) => (await readdir(folder)).filter((file) => MODEL_FILE.test(file)).sort();

/** A whole model's weights are too large to read before each run, so they are known by the digest that the cache keeps. */
async function modelDigest(folder: string, ofAdapter: boolean): Promise<unknown> {
  const files = await modelFilesIn(folder);
  if (files.some((file) => WHOLE_MODEL.test(file))) {
    const { digest } = await identifyWeights(await resolveCheckpoint(folder));
    const others = files.filter((file) => !WEIGHTS.test(file));
    return [digest, await folderDigest(folder, others)];
  }
  const { name, revision } = ofAdapter ? {} : await adapterBase(folder);
  return [await folderDigest(folder, files), name && (await identify(name, { always: false, revision }, true))];
}

const inHome = (name: string) => name.replace(/^~(?=$|[/\\])/, homedir);

/** An adapter without the base that it names, which --base replaces and which may not be there. */
async function identifyAdapter(name: string, revision?: string): Promise<unknown> {
  const path = inHome(name);
  if ((await statOf(resolve(path)))?.isDirectory()) return folderDigest(path, await modelFilesIn(path));
  return (await locate(name, { revision })).version();
}

/** By content, so that a copy on another machine is the same. A name that is no file stands for itself, or its commit. */
async function identify(
  name: string,
  hub: { always: boolean; revision?: string },
  ofAdapter = false,
): Promise<unknown> {
  const path = inHome(name);
  const stats = await statOf(resolve(path));
  if (stats?.isFile()) return fileDigest(path);
  if (stats?.isDirectory()) return modelDigest(path, ofAdapter);
  if (stats) return "stream";
  if (hub.always) return (await resolveCheckpoint(name, { revision: hub.revision })).fingerprint;
  // What is neither a file nor a model is for the flag's own loader to refuse.
  return /^[\w.-]+\/[\w.-]+$/.test(name) ? identify(name, { ...hub, always: true }).catch(() => name) : name;
}

/** The program, the models and the files that are loaded: all that a worker settles for itself. */
export async function loadedFingerprint(flags: GenerationFlags): Promise<Fingerprint> {
  const { precision, device } = resolveLoadOptions(flags.model, { precision: flags.precision, device: flags.device });
  const print: Record<string, string> = {
    [VERSION_KEY]: VERSION,
    "--precision": precision,
    "--device": device,
    ...(flags.longContext && { "--long-context": "true" }),
  };
  for (const [key, name] of Object.entries(flagsWhere(flags, ({ loads }) => loads))) {
    const hub = key === "model" ? { always: true, revision: flags.revision } : { always: false };
    const isRebased = key === "model" && flags.base !== undefined;
    const identity = isRebased ? identifyAdapter(flags.model, flags.revision) : identify(String(name), hub);
    print[flagOf(key)] = digestOf([await identity]);
  }
  return print;
}

async function inputDigest(path: string): Promise<string> {
  const stats = path === "-" ? undefined : await statOf(path);
  if (stats?.isDirectory()) return folderDigest(path, (await textFilesIn(path)).texts);
  // A stream cannot be read twice. The journal compares the rows of it that are done.
  return stats?.isFile() ? fileDigest(path) : "stream";
}

export async function runFingerprint(flags: GenerationFlags & { readonly input: string }): Promise<Fingerprint> {
  const { speculate: _, ...deciding } = flagsWhere(flags, (spec) => !isForLoading(spec));
  const given = [
    ...Object.entries(deciding).map(([name, value]) => [flagOf(name), value]),
    ...addReadFlags(new Command()).options.map((each) => [
      each.long,
      flags[each.attributeName() as keyof typeof flags],
    ]),
  ].filter(([, value]) => value !== undefined);
  const [loaded, input] = await Promise.all([loadedFingerprint(flags), inputDigest(flags.input)]);
  return {
    "the input": input,
    ...Object.fromEntries(given.map(([flag, value]) => [flag, digestOf(value)])),
    ...loaded,
  };
}

export function differences(one: Fingerprint, other: Fingerprint): string[] {
  return Object.keys({ ...one, ...other }).filter((key) => one[key] !== other[key]);
}
