import { BinaryReader } from "@bufbuild/protobuf/wire";
import { SteerbeamError } from "@steerbeam/core-native";
import { damaged, readBytes } from "../files.js";
import { messageOf } from "../system.js";
import type { Step } from "./spec.js";

export interface SentencePieceModel {
  readonly vocab: [piece: string, score: number][];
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
const UNIGRAM = 1;
const UNKNOWN_PIECE = 2;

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

/** Reads a `.spm` or `.model` file of the Unigram kind. */
export async function readSentencePiece(path: string): Promise<SentencePieceModel> {
  const bytes = await readBytes(path);
  try {
    return parse(new Message(bytes), path);
  } catch (error) {
    throw error instanceof SteerbeamError ? error : damaged(path, `it is no SentencePiece model (${messageOf(error)})`);
  }
}

function parse(model: Message, path: string): SentencePieceModel {
  // The normalizer comes last, so a file that was cut off lacks it.
  const normalizerBytes = model.one(MODEL.normalizer)?.bytes();
  if (normalizerBytes === undefined) throw new Error("it has no normalizer");
  const normalizer = new Message(normalizerBytes);
  const trainer = new Message(model.one(MODEL.trainer)?.bytes());
  const isUnigram = (trainer.one(TRAINER.algorithm)?.int32() ?? UNIGRAM) === UNIGRAM;
  if (!isUnigram || trainer.one(TRAINER.spaceAsSuffix)?.bool() || trainer.one(TRAINER.byteFallback)?.bool()) {
    throw new SteerbeamError(
      "UNSUPPORTED_TOKENIZER",
      `${path} is not a plain Unigram model: it uses BPE, byte fallback or word-end markers, which are read only ` +
        "from a tokenizer.json. Use a checkpoint that has one.",
    );
  }
  const pieces = model.all(MODEL.pieces).map((reader) => new Message(reader.bytes()));
  const characterMap = Buffer.from(normalizer.one(NORMALIZER.characterMap)?.bytes() ?? []).toString("base64");
  return {
    // Buffer keeps a leading U+FEFF, which a TextDecoder would drop from its piece.
    vocab: pieces.map((piece) => [
      Buffer.from(piece.one(PIECE.text)?.bytes() ?? []).toString(),
      piece.one(PIECE.score)?.float() ?? 0,
    ]),
    unknownId: pieces.findIndex((piece) => piece.one(PIECE.type)?.int32() === UNKNOWN_PIECE),
    characterMap: characterMap ? { type: "Precompiled", precompiled_charsmap: characterMap } : null,
    addsWordStart: normalizer.one(NORMALIZER.addDummyPrefix)?.bool() ?? true,
    collapsesSpaces: normalizer.one(NORMALIZER.removeExtraSpaces)?.bool() ?? true,
  };
}
