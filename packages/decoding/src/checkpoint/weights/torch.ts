// The two kinds of file that `torch.save` writes: a zip archive, and before torch 1.6 a row of pickles.
import type { FileHandle } from "node:fs/promises";
import { SteerbeamError } from "@steerbeam/core-native";
import { quote } from "../../validate.js";
import { damaged } from "../files.js";
import { messageOf } from "../system.js";
import { PickleReader } from "./pickle.js";
import { StateDict, type Storage } from "./state-dict.js";
import { openFile, readExactly, readLead, storedWeights } from "./stored.js";
import type { Weights } from "./weights.js";

/** Enough to describe some 20,000 tensors. */
const MAX_PICKLE_BYTES = 1 << 22;
const LEGACY_MAGIC = 0x1950a86a20f9469cfc6cn;
const LEGACY_VERSION = 1001;

interface Source {
  readonly path: string;
  readonly file: FileHandle;
  readonly size: number;
}

export async function openTorch(path: string): Promise<Weights> {
  await using file = await openFile(path);
  const isZip = (await readLead(path, file)).toString("latin1").startsWith("PK\x03\x04");
  const source = { path, file, size: (await file.stat()).size };
  const state = new StateDict(path, source.size);
  const { value, starts } = await (isZip ? readArchive : readLegacy)(source, state);
  return storedWeights(path, state.tensorsOf(value, starts));
}

const readAt = ({ path, file }: Source, start: number, length: number) =>
  readExactly(path, file, Buffer.alloc(length), start);

/** One folder, of any name, holds the pickle `data.pkl` and each storage as `data/KEY`. */
async function readArchive(source: Source, state: StateDict) {
  const { path } = source;
  const records = await listRecords(source).catch((error) => {
    throw error instanceof SteerbeamError ? error : damaged(path, `its zip does not open (${messageOf(error)})`);
  });
  const [pickle, order] = [records.get("data.pkl"), records.get("byteorder")];
  if (pickle === undefined) throw damaged(path, "its zip has no data.pkl");
  if (pickle.length > MAX_PICKLE_BYTES) throw damaged(path, `its pickle claims ${pickle.length} bytes`);
  if (order && String(await readAt(source, order.start, Math.min(order.length, 8))) !== "little") {
    throw unsupported(path, "is not little-endian");
  }
  const value = new PickleReader(path, await readAt(source, pickle.start, pickle.length), state).next();
  const starts = new Map<Storage, number>();
  for (const storage of state.storages.values()) {
    const record = records.get(`data/${storage.key}`);
    if (record?.length !== storage.bytes) throw misfit(path, storage.key);
    starts.set(storage, record.start);
  }
  return { value, starts };
}

/** Where the bytes of each file in the archive lie, by its name within the folder. */
async function listRecords({ path, file, size }: Source) {
  const { RandomAccessReader, fromRandomAccessReaderPromise } = await import("yauzl");
  // Given a damaged offset past 2 ** 53, yauzl's own reader throws where nothing can catch it.
  class Reader extends RandomAccessReader {
    override read(target: Buffer, at: number, length: number, start: number, done: (error: Error | null) => void) {
      const reading =
        start + length <= size
          ? readExactly(path, file, target.subarray(at, at + length), start)
          : Promise.reject(new Error("an offset lies past its end"));
      reading.then(() => done(null), done);
    }
  }
  const zip = await fromRandomAccessReaderPromise(new Reader(), size, { autoClose: false });
  const records = new Map<string, { start: number; length: number }>();
  for await (const entry of zip.eachEntry()) {
    if (entry.compressionMethod !== 0 || entry.isEncrypted()) throw unsupported(path, "is compressed or encrypted");
    const { fileDataStart: start } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    records.set(entry.fileName.replace(/^[^/]*\//, ""), { start, length: entry.uncompressedSize });
  }
  return records;
}

/**
 * Five pickles: a magic number, a version, facts of the machine, the value, and the storages' keys. Then come the
 * storages in that order, each after a little-endian u64 that counts its elements.
 */
async function readLegacy(source: Source, state: StateDict) {
  const { path, size } = source;
  const pickles = new PickleReader(path, await readAt(source, 0, Math.min(size, MAX_PICKLE_BYTES)), state);
  if (pickles.next() !== LEGACY_MAGIC || pickles.next() !== LEGACY_VERSION) {
    throw damaged(path, "torch.save() did not write it");
  }
  const [, value, keys] = [pickles.next(), pickles.next(), pickles.next()];
  if (!Array.isArray(keys)) throw damaged(path, "it does not list its storages");
  const starts = new Map<Storage, number>();
  let end = pickles.position;
  for (const key of keys) {
    const storage = state.storages.get(key);
    if (storage === undefined) throw damaged(path, "it lists a storage that no tensor has");
    if (end + 8 + storage.bytes > size) throw damaged(path, `it is cut off after ${size} bytes`);
    if ((await readAt(source, end, 8)).readBigUInt64LE() !== BigInt(storage.length)) throw misfit(path, storage.key);
    starts.set(storage, end + 8);
    end += 8 + storage.bytes;
  }
  return { value, starts };
}

const misfit = (path: string, key: string) =>
  damaged(path, `its storage ${quote(key)} is missing or has the wrong size`);

function unsupported(path: string, fault: string): SteerbeamError {
  const message = `${path} ${fault}. Load the model once in Python, call save_pretrained() on it, and name that folder.`;
  return new SteerbeamError("UNSUPPORTED_CHECKPOINT", message);
}
