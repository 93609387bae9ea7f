import { damaged, type ModelFiles } from "../files.js";
import { addedTokens, type NamedTokens, type TokenizerConfig } from "./config.js";
import { M2M_100, M2M_100_CODES, multilingual, WMT_21_CODES } from "./multilingual.js";
import { inMidSentence, Segmenter } from "./segmenter.js";
import { joinPieces, pipelineOf, readSentencePiece } from "./sentencepiece.js";
import { metaspace, piecesOf, tokenSchema } from "./spec.js";
import type { Codec } from "./tokenizer.js";
import { needFile, numbering, readIds } from "./vocabulary.js";

export const M2M_100_TOKENS: NamedTokens = {
  bos_token: "<s>",
  eos_token: "</s>",
  unk_token: "<unk>",
  sep_token: "</s>",
  pad_token: "<pad>",
};

/** M2M-100 cuts text with a SentencePiece model. A separate vocabulary numbers the pieces, and the languages follow it. */
export async function loadM2m100Codec(files: ModelFiles, config: TokenizerConfig, named: NamedTokens): Promise<Codec> {
  const model = await readSentencePiece(await needFile(files, "sentencepiece.bpe.model"));
  const vocabularyPath = await needFile(files, "vocab.json");
  const ids = await readIds(vocabularyPath);
  const [unknown, eos] = [ids[named.unk_token!], ids[named.eos_token!]];
  if (unknown === undefined || eos === undefined) throw damaged(vocabularyPath, "it lacks <unk> or </s>");

  const pieces = piecesOf(ids);
  const size = Object.keys(ids).length;
  const added_tokens = (config.language_codes === "wmt21" ? WMT_21_CODES : M2M_100_CODES).map((code, at) => ({
    ...tokenSchema.parse({ content: `__${code}__`, special: true }),
    id: size + at,
  }));
  const own = multilingual(M2M_100, config, addedTokens(config, { added_tokens }, named, pieces), { eos, unknown });
  const idOf = numbering(ids, own.added, unknown);
  const pipeline = pipelineOf(model, pieces);
  const source = new Segmenter(pipeline, own.added, idOf);
  let target: Segmenter | undefined;
  return {
    ...own,
    unknownId: unknown,
    pieces,
    decoder: metaspace("always"),
    tidies: config.clean_up_tokenization_spaces === true,
    segmentSource: (text) => source.segment(text),
    async segmentTarget(text) {
      target ??= new Segmenter(inMidSentence(pipeline), own.added, idOf);
      return target.segment(text);
    },
    join: joinPieces,
  };
}
