import { findJson, type ModelFiles } from "../files.js";
import type { JsonObject, Tokenizer } from "../types.js";
import {
  addedTokens,
  type NamedTokens,
  namedTokens,
  readChatTemplate,
  readTokenizerConfig,
  type TokenizerConfig,
  VOCABULARY_FILES,
} from "./config.js";
import { classOf, type Family, familyOf } from "./families.js";
import { plainFrame } from "./frame.js";
import { loadMarianCodec, MARIAN_TOKENS } from "./marian.js";
import { inMidSentence, Segmenter } from "./segmenter.js";
import { piecesOf, tokenizerFileSchema } from "./spec.js";
import { blameOn, type Codec, tokenizerOf } from "./tokenizer.js";
import { readFallback } from "./vocabulary.js";

/** The tokenizer that transformers' AutoTokenizer would make of these files. */
export async function loadTokenizer(files: ModelFiles, modelConfig: JsonObject): Promise<Tokenizer> {
  const config = await readTokenizerConfig(files);
  const template = await readChatTemplate(files, config);
  const className = classOf(config, modelConfig);
  const family = className === "marian" ? undefined : familyOf(className);
  const named = namedTokens(config, family?.tokens ?? MARIAN_TOKENS);
  const loading = family ? loadCodec(files, family, config, named) : loadMarianCodec(files, config, named);
  const codec = await loading.catch(blameOn(files.name));
  return tokenizerOf(codec, { name: files.name, template, named, added: codec.added }, config);
}

async function loadCodec(
  files: ModelFiles,
  family: Family,
  config: TokenizerConfig,
  named: NamedTokens,
): Promise<Codec> {
  const found = await findJson(files, "tokenizer.json", tokenizerFileSchema, VOCABULARY_FILES);
  const file = found ?? (await readFallback(files, family, config));
  const pipeline = family.pipeline(file, config, named);
  const pieces = piecesOf(pipeline.model.vocab);
  const added = addedTokens(config, file, named, pieces);
  const find = (content: string | null | undefined) => added.find((token) => token.content === content)?.id;
  const idOf = (role: keyof NamedTokens) => {
    const id = find(named[role]);
    if (id === undefined) throw new Error(`its config names no ${role}`);
    return id;
  };
  const frame = family.frame(idOf, file);
  // transformers heeds add_bos_token and add_eos_token only where there is no tokenizer.json.
  const ends = (role: "bos_token" | "eos_token") =>
    !found && config[`add_${role}`] && named[role] ? [idOf(role)] : [];

  const source = new Segmenter(pipeline, added);
  const targetPipeline = inMidSentence(pipeline);
  let target = targetPipeline === pipeline ? source : undefined;
  return {
    unknownId: pipeline.model.unk_id ?? find(pipeline.model.unk_token),
    frame: frame.single.length > 1 || file.post_processor ? frame : plainFrame(ends("bos_token"), ends("eos_token")),
    added,
    pieces,
    decoder: pipeline.decoder,
    // BPE keeps the spaces that the model wrote, so transformers leaves its text alone whatever the config says.
    tidies: config.clean_up_tokenization_spaces === true && pipeline.model.type !== "BPE",
    segmentSource: (text) => source.segment(text),
    async segmentTarget(text) {
      target ??= new Segmenter(targetPipeline, added);
      return target.segment(text);
    },
    join: (parts) => source.join(parts),
  };
}
