import { BinaryReader } from "@bufbuild/protobuf/wire";
import { SteerbeamError } from "@steerbeam/core-native";
import { damaged, readBytes } from "../files.js";
import { messageOf } from "../system.js";
import { type Model, metaspace, ONE_SPACE, type Pipeline, type Step, WORD_START } from "./spec.js";

export interface SentencePieceModel {
  readonly path: string;
  readonly vocab: [piece: string, score: number][];
  /** `undefined` for one that `pipelineOf` cannot follow. */
  readonly algorithm: "Unigram" | "BPE" | undefined;
  /** The pieces that are never cut, nor made of others. */
  readonly markers: readonly { readonly id: number; readonly content: string; readonly special: boolean }[];
  readonly unknownId: number;
  /** The model's character map, as a normalizer. */
  readonly characterMap: Step | null;
  readonly addsWordStart: boolean;
  readonly collapsesSpaces: boolean;
}

// Field numbers and values of sentencepiece_model.proto.
const MODEL = { pieces: 1, trainer: 2, normalizer: 3 };
const PIECE = { text: 1, score: 2, type: 3 };
const TRAINER = { algorithm: 3, spaceAsSuffix: 24, byteFallback: 35 };
const NORMALIZER = { characterMap: 2, addDummyPrefix: 3, removeExtraSpaces: 4 };
const ALGORITHMS = [undefined, "Unigram", "BPE"] as const;
const KIND = { unknown: 2, control: 3, userDefined: 4 };
/** The longest piece that SentencePiece trains. */
const LONGEST_PIECE = 512;

/** A protobuf message: each field's values, still encoded. */
class Message {
  readonly #fields = new Map<number, Uint8Array[]>();

  constructor(bytes: Uint8Array = new Uint8Array()) {
    for (const reader = new BinaryReader(bytes); reader.pos < reader.len; ) {
      const [field, wireType] = reader.tag();
      if (!this.#fields.has(field)) this.#fields.set(field, []);
      this.#fields.get(field)!.push(reader.skip(wireType, field));
    }
  }

  all(field: number): BinaryReader[] {
    return (this.#fields.get(field) ?? []).map((bytes) => new BinaryReader(bytes));
  }

  one(field: number): BinaryReader | undefined {
    return this.all(field).at(-1);
  }
}

/** Reads a `.spm` or `.model` file. */
export async function readSentencePiece(path: string): Promise<SentencePieceModel> {
  const bytes = await readBytes(path);
  try {
    return parse(new Message(bytes), path);
  } catch (error) {
    throw damaged(path, `it is no SentencePiece model (${messageOf(error)})`);
  }
}

function parse(model: Message, path: string): SentencePieceModel {
  // The normalizer comes last, so a file that was cut off lacks it.
  const normalizerBytes = model.one(MODEL.normalizer)?.bytes();
  if (normalizerBytes === undefined) throw new Error("it has no normalizer");
  const normalizer = new Message(normalizerBytes);
  const trainer = new Message(model.one(MODEL.trainer)?.bytes());
  const isPlain = !trainer.one(TRAINER.spaceAsSuffix)?.bool() && !trainer.one(TRAINER.byteFallback)?.bool();
  const pieces = model.all(MODEL.pieces).map((reader) => {
    const piece = new Message(reader.bytes());
    return {
      // Buffer keeps a leading U+FEFF, which a TextDecoder would drop from its piece.
      content: Buffer.from(piece.one(PIECE.text)?.bytes() ?? []).toString(),
      score: piece.one(PIECE.score)?.float() ?? 0,
      kind: piece.one(PIECE.type)?.int32(),
    };
  });
  const characterMap = Buffer.from(normalizer.one(NORMALIZER.characterMap)?.bytes() ?? []).toString("base64");
  return {
    path,
    vocab: pieces.map(({ content, score }) => [content, score]),
    algorithm: isPlain ? ALGORITHMS[trainer.one(TRAINER.algorithm)?.int32() ?? 1] : undefined,
    markers: pieces.flatMap(({ content, kind }, id) =>
      kind === KIND.control || kind === KIND.userDefined ? { id, content, special: kind === KIND.control } : [],
    ),
    unknownId: pieces.findIndex(({ kind }) => kind === KIND.unknown),
    characterMap: characterMap ? { type: "Precompiled", precompiled_charsmap: characterMap } : null,
    addsWordStart: normalizer.one(NORMALIZER.addDummyPrefix)?.bool() ?? true,
    collapsesSpaces: normalizer.one(NORMALIZER.removeExtraSpaces)?.bool() ?? true,
  };
}

/** SentencePiece joins the neighbours that make the piece of the highest score, so every split of a piece is a merge. */
function bytePairs({ vocab, unknownId }: SentencePieceModel, others: readonly string[]): Model {
  const known = new Set(vocab.map(([piece]) => piece));
  const merges: [string, string][] = [];
  for (const [piece] of vocab.toSorted((a, b) => b[1] - a[1])) {
    for (let at = 1; at < piece.length && piece.length <= LONGEST_PIECE; at++) {
      const [left, right] = [piece.slice(0, at), piece.slice(at)];
      if (known.has(left) && known.has(right)) merges.push([left, right]);
    }
  }
  // SentencePiece passes on a character that it lacks, and the library would lose it.
  const pieces = new Set([...known, ...others.filter((piece) => /^.$/su.test(piece))]);
  const ids = Object.fromEntries(Array.from(pieces, (piece, id) => [piece, id]));
  return { type: "BPE", vocab: ids, merges, unk_token: vocab[unknownId]?.[0], fuse_unk: true };
}

/** The steps by which SentencePiece itself cuts a text. `others` are the pieces of the vocabulary that numbers the result. */
export function pipelineOf(model: SentencePieceModel, others: readonly string[] = []): Pipeline {
  if (model.algorithm === undefined) {
    throw new SteerbeamError(
      "UNSUPPORTED_TOKENIZER",
      `${model.path} is not a plain Unigram or BPE model: it uses byte fallback, word-end markers or another ` +
        "algorithm. Use another checkpoint.",
    );
  }
  const normalizers: Step[] = model.characterMap ? [model.characterMap] : [];
  if (model.collapsesSpaces) {
    normalizers.push(ONE_SPACE, { type: "Strip", strip_left: true, strip_right: true });
  }
  if (model.addsWordStart) normalizers.push({ type: "Prepend", prepend: " " });
  return {
    normalizer: { type: "Sequence", normalizers },
    pre_tokenizer: metaspace("never"),
    model:
      model.algorithm === "BPE"
        ? bytePairs(model, others)
        : { type: "Unigram", vocab: model.vocab, unk_id: model.unknownId },
    decoder: null,
  };
}

export const joinPieces = (pieces: readonly string[]): string => pieces.join("").replaceAll(WORD_START, " ").trim();
