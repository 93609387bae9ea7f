import { damaged, type ModelFiles } from "../files.js";
import { addedTokens, type NamedTokens, type TokenizerConfig } from "./config.js";
import { marianFrame } from "./frame.js";
import { inMidSentence, Segmenter } from "./segmenter.js";
import { readSentencePiece, type SentencePieceModel } from "./sentencepiece.js";
import { metaspace, type Pipeline, piecesOf, type Step, WORD_START } from "./spec.js";
import type { Codec } from "./tokenizer.js";
import { needFile, readIds } from "./vocabulary.js";

export const MARIAN_TOKENS: NamedTokens = { eos_token: "</s>", unk_token: "<unk>", pad_token: "<pad>" };

/** Marian cuts each language with its own SentencePiece model, and numbers the pieces by a separate vocabulary. */
export async function loadMarianCodec(files: ModelFiles, config: TokenizerConfig, named: NamedTokens): Promise<Codec> {
  const sourceModel = await readSentencePiece(await needFile(files, "source.spm"));
  const targetModel = await readSentencePiece(await needFile(files, "target.spm"));
  const vocabularyPath = await needFile(files, "vocab.json");
  const sourceIds = await readIds(vocabularyPath);
  const targetIds = config.separate_vocabs ? await readIds(await needFile(files, "target_vocab.json")) : sourceIds;
  const [unknownId, eosId] = [sourceIds[named.unk_token!], sourceIds[named.eos_token!]];
  if (unknownId === undefined || eosId === undefined) throw damaged(vocabularyPath, "it lacks <unk> or </s>");

  const added = addedTokens(config, { added_tokens: [] }, named, piecesOf(sourceIds));
  const wholeIds = new Map(added.filter(({ special }) => !special).map(({ content, id }) => [content, id]));
  const numbering = (ids: Record<string, number>) => (piece: string) =>
    wholeIds.get(piece) ?? (Object.hasOwn(ids, piece) ? ids[piece]! : ids[named.unk_token!]!);
  const sourceId = numbering(sourceIds);
  const source = new Segmenter(pipelineOf(sourceModel), added, sourceId);
  let target: Segmenter | undefined;
  return {
    unknownId,
    unknownTargetId: targetIds[named.unk_token!],
    frame: marianFrame(eosId),
    // With separate vocabularies, an added token's id belongs to the source's.
    added: added.flatMap((token) => {
      const id = config.separate_vocabs ? targetIds[token.content] : token.id;
      return id === undefined ? [] : [{ ...token, id }];
    }),
    pieces: piecesOf(targetIds),
    decoder: metaspace("always"),
    tidies: config.clean_up_tokenization_spaces === true,
    async segmentSource(text) {
      // A multilingual model reads the language to write from a leading code such as >>de<<.
      const code = /^>>.*?<</s.exec(text)?.[0];
      return code ? [sourceId(code), ...(await source.segment(text.slice(code.length)))] : source.segment(text);
    },
    async segmentTarget(text) {
      target ??= new Segmenter(inMidSentence(pipelineOf(targetModel)), added, numbering(targetIds));
      return target.segment(text);
    },
    join: (pieces) => pieces.join("").replaceAll(WORD_START, " ").trim(),
  };
}

function pipelineOf(model: SentencePieceModel): Pipeline {
  const normalizers: Step[] = model.characterMap ? [model.characterMap] : [];
  if (model.collapsesSpaces) {
    normalizers.push(
      { type: "Replace", pattern: { Regex: " {2,}" }, content: " " },
      { type: "Strip", strip_left: true, strip_right: true },
    );
  }
  if (model.addsWordStart) normalizers.push({ type: "Prepend", prepend: " " });
  return {
    normalizer: { type: "Sequence", normalizers },
    pre_tokenizer: metaspace("never"),
    model: { type: "Unigram", vocab: model.vocab, unk_id: model.unknownId },
    decoder: null,
  };
}
