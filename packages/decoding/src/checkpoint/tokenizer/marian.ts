import { damaged, type ModelFiles } from "../files.js";
import { addedTokens, type NamedTokens, type TokenizerConfig } from "./config.js";
import { joinedFrame } from "./frame.js";
import { inMidSentence, Segmenter } from "./segmenter.js";
import { joinPieces, pipelineOf, readSentencePiece } from "./sentencepiece.js";
import { metaspace, piecesOf } from "./spec.js";
import type { Codec } from "./tokenizer.js";
import { needFile, numbering, readIds } from "./vocabulary.js";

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
  const sourceId = numbering(sourceIds, added, unknownId);
  const targetId = numbering(targetIds, added, targetIds[named.unk_token!]!);
  const targetPipeline = inMidSentence(pipelineOf(targetModel));
  const source = new Segmenter(pipelineOf(sourceModel), added, sourceId);
  let target: Segmenter | undefined;
  return {
    unknownId,
    unknownTargetId: targetIds[named.unk_token!],
    frame: joinedFrame([], [eosId]),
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
      target ??= new Segmenter(targetPipeline, added, targetId);
      return target.segment(text);
    },
    join: joinPieces,
  };
}
