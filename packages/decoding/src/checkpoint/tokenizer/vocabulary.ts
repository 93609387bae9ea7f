import { type ModelFiles, readJson, readText } from "../files.js";
import type { NamedTokens, TokenizerConfig } from "./config.js";
import type { Family } from "./families.js";
import { readSentencePiece } from "./sentencepiece.js";
import { type AddedToken, type TokenizerFile, tokenizerFileSchema, unchecked } from "./spec.js";

const FIX = "Save the tokenizer beside the model, with AutoTokenizer's save_pretrained() in transformers 5.";

export async function needFile(files: ModelFiles, file: string): Promise<string> {
  const path = await files.find(file);
  if (path === undefined) throw files.missing(file, FIX);
  return path;
}

export function readIds(path: string): Promise<Record<string, number>> {
  return readJson(path, unchecked<Record<string, number>>());
}

/** Gives a piece's id in a vocabulary that is kept apart from the model that cuts the text. */
export function numbering(ids: Record<string, number>, added: readonly AddedToken[], unknownId: number) {
  const wholeIds = new Map(added.filter(({ special }) => !special).map(({ content, id }) => [content, id]));
  return (piece: string): number => wholeIds.get(piece) ?? (Object.hasOwn(ids, piece) ? ids[piece]! : unknownId);
}

/** What the older files of a family hold, in the form of a `tokenizer.json`. */
export async function readFallback(
  files: ModelFiles,
  { fallback, arrange }: Family,
  config: TokenizerConfig,
  named: NamedTokens,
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
    case "spiece.model":
    case "sentencepiece.bpe.model": {
      const model = await readSentencePiece(path);
      const { vocab, added_tokens } = arrange!(model, config, named);
      return tokenizerFileSchema.parse({ model: { vocab }, normalizer: model.characterMap, added_tokens });
    }
  }
}

async function readLines(path: string): Promise<string[]> {
  return (await readText(path)).replace(/\r?\n$/, "").split(/\r?\n/);
}
