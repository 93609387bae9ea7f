// A folder of texts: each file is a row.
import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { SteerbeamError } from "@steerbeam/metrics";
import { warn } from "../messages.js";
import { openBytes } from "./bytes.js";
import type { Entry, Place } from "./entry.js";
import { fileError } from "./file-error.js";
import { TextInput, type TextOptions } from "./lines.js";

export const isTextFile = (path: string) => /(^[^.]+|\.(txt|text|md|story))(\.gz)?$/i.test(basename(path));

/** Every file under a folder but hidden ones, by relative path. 2.txt comes before 10.txt, in any locale. */
async function filesIn(folder: string, within = ""): Promise<string[]> {
  const found = await readdir(join(folder, within), { withFileTypes: true }).catch((cause) => {
    throw fileError("read", join(folder, within), cause);
  });
  const keyed = found
    .filter(({ name }) => !name.startsWith("."))
    .map((entry) => ({ entry, key: `${entry.name.replace(/\d+/g, (run) => run.padStart(24, "0"))}\0${entry.name}` }));
  const files: string[][] = [];
  for (const { entry } of keyed.sort((a, b) => (a.key < b.key ? -1 : 1))) {
    const path = within + entry.name;
    if (entry.isDirectory()) files.push(await filesIn(folder, `${path}/`));
    else if (entry.isFile() || entry.isSymbolicLink()) files.push([path]);
  }
  return files.flat();
}

export async function textFilesIn(folder: string): Promise<{ texts: string[]; others: string[] }> {
  const files = await filesIn(folder);
  return { texts: files.filter(isTextFile), others: files.filter((file) => !isTextFile(file)) };
}

/** All of a file or of standard input as one text, with plain line breaks and no space at its end. */
export async function readText(path: string, name: string, at: Place, options: TextOptions): Promise<string> {
  const input = await TextInput.open(name, await openBytes(path), options);
  for await (const chunk of input.bytes.chunks) if (!input.add(chunk)) break;
  const whole = input.take(at);
  if ("error" in whole) throw whole.error;
  return whole.text.replaceAll("\r\n", "\n").trimEnd();
}

export async function* folderRows(folder: string, options: TextOptions): AsyncGenerator<Entry[]> {
  const { texts, others } = await textFilesIn(folder);
  if (others.length > 0) {
    const which = others.length === 1 ? others[0] : `${others[0]} and ${others.length - 1} more`;
    (options.warn ?? warn)(`Only the text files in ${folder} are read (.txt, .md). Left out: ${which}.`);
  }
  for (const [index, id] of texts.entries()) {
    const at = { line: index + 1, place: `file ${id}` };
    try {
      yield [{ ...at, row: { id, text: await readText(join(folder, id), folder, at, options) } }];
    } catch (error) {
      if (!(error instanceof SteerbeamError)) throw error;
      yield [{ ...at, error }];
    }
  }
}
