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
import { loadM2m100Codec, M2M_100_TOKENS } from "./m2m100.js";
import { loadMarianCodec, MARIAN_TOKENS } from "./marian.js";
import { multilingual } from "./multilingual.js";
import { inMidSentence, Segmenter } from "./segmenter.js";
import { piecesOf, tokenizerFileSchema } from "./spec.js";
import { blameOn, type Codec, tokenizerOf } from "./tokenizer.js";
import { readFallback } from "./vocabulary.js";

/** The tokenizer that transformers' AutoTokenizer would make of these files. */
export async function loadTokenizer(files: ModelFiles, modelConfig: JsonObject): Promise<Tokenizer> {
  const config = await readTokenizerConfig(files);
  const template = await readChatTemplate(files, config);
  const { tokens, load } = loaderOf(classOf(config, modelConfig));
  const named = namedTokens(config, tokens);
  const codec = await load(files, config, named).catch(blameOn(files.name));
  return tokenizerOf(codec, { name: files.name, template, named, added: codec.added }, config);
}

function loaderOf(className: string): { tokens: NamedTokens; load: typeof loadMarianCodec } {
  if (className === "marian") return { tokens: MARIAN_TOKENS, load: loadMarianCodec };
  if (className === "m2m100") return { tokens: M2M_100_TOKENS, load: loadM2m100Codec };
  const family = familyOf(className);
  return { tokens: family.tokens, load: (files, config, named) => loadCodec(files, family, config, named) };
}

async function loadCodec(
  files: ModelFiles,
  family: Family,
  config: TokenizerConfig,
  named: NamedTokens,
): Promise<Codec> {
  const found = await findJson(files, "tokenizer.json", tokenizerFileSchema, VOCABULARY_FILES);
  const file = found ?? (await readFallback(files, family, config, named));
  const pipeline = family.pipeline(file, config, named);
  const pieces = piecesOf(pipeline.model.vocab);
  const listed = addedTokens(config, file, named, pieces, family.extras?.(config));
  const find = (content: string | null | undefined) => listed.find((token) => token.content === content)?.id;
  const idOf = (role: keyof NamedTokens) => {
    const id = find(named[role]);
    if (id === undefined) throw new Error(`its config names no ${role}`);
    return id;
  };
  const frame = family.frame(idOf, file);
  // transformers heeds add_bos_token and add_eos_token only where there is no tokenizer.json.
  const ends = (role: "bos_token" | "eos_token") =>
    !found && config[`add_${role}`] && named[role] ? [idOf(role)] : [];
  const own =
    family.languages &&
    multilingual(family.languages, config, listed, { eos: idOf("eos_token"), unknown: idOf("unk_token") });
  const added = own?.added ?? listed;

  const source = new Segmenter(pipeline, added);
  const targetPipeline = inMidSentence(pipeline);
  let target = targetPipeline === pipeline ? source : undefined;
  return {
    unknownId: pipeline.model.unk_id ?? find(pipeline.model.unk_token),
    frame: frame.single.length > 1 || file.post_processor ? frame : plainFrame(ends("bos_token"), ends("eos_token")),
    added,
    ...own,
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
