import { type ModelFiles, readJson, readText } from "../files.js";
import type { TokenizerConfig } from "./config.js";
import type { Family } from "./families.js";
import { readSentencePiece } from "./sentencepiece.js";
import { type TokenizerFile, tokenizerFileSchema, unchecked } from "./spec.js";

const FIX = "Save the tokenizer beside the model, with AutoTokenizer's save_pretrained() in transformers 5.";

export async function needFile(files: ModelFiles, file: string): Promise<string> {
  const path = await files.find(file);
  if (path === undefined) throw files.missing(file, FIX);
  return path;
}

export function readIds(path: string): Promise<Record<string, number>> {
  return readJson(path, unchecked<Record<string, number>>());
}

/** What the older files of a family hold, in the form of a `tokenizer.json`. */
export async function readFallback(
  files: ModelFiles,
  { fallback }: Family,
  config: TokenizerConfig,
): Promise<TokenizerFile> {
  const path = fallback && (await files.find(fallback));
  if (path === undefined) throw files.missing(fallback ? `tokenizer.json or ${fallback}` : "tokenizer.json", FIX);
  switch (fallback!) {
    case "vocab.txt": {
      const vocab = Object.fromEntries((await readLines(path)).map((piece, id) => [piece.trimEnd(), id]));
      return tokenizerFileSchema.parse({ model: { vocab } });
    }
    case "vocab.json": {
      const merges = (await readLines(await needFile(files, "merges.txt"))).filter(
        (line) => line !== "" && !line.startsWith("#version"),
      );
      return tokenizerFileSchema.parse({ model: { vocab: await readIds(path), merges } });
    }
    case "spiece.model": {
      const { vocab, characterMap } = await readSentencePiece(path);
      // T5's sentinels follow the pieces, counting down.
      const sentinels = Array.from({ length: config.extra_ids ?? 100 }, (_, n) => `<extra_id_${n}>`).reverse();
      const added_tokens = sentinels.map((content, i) => ({ content, id: vocab.length + i, special: true }));
      return tokenizerFileSchema.parse({ model: { vocab }, normalizer: characterMap, added_tokens });
    }
  }
}

async function readLines(path: string): Promise<string[]> {
  return (await readText(path)).replace(/\r?\n$/, "").split(/\r?\n/);
}
