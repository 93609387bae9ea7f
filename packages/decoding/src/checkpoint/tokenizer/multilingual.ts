// Tokenizers that have a token for each language, and put the source's beside its text.
import type { LanguageTokens } from "../types.js";
import type { TokenizerConfig } from "./config.js";
import { type Frame, joinedFrame } from "./frame.js";
import type { AddedToken } from "./spec.js";

export interface LanguageScheme {
  /** Matches a language's token, and captures its code. */
  readonly spelling: RegExp;
  /** What transformers takes a source to be in, where the config does not say. */
  readonly english: string;
  /** Whether the source's token follows the end-of-text token. Otherwise it leads the text. */
  comesLast(config: TokenizerConfig): boolean;
  readonly startsDecoder: boolean;
}

export const MBART: LanguageScheme = {
  spelling: /^([a-z]{2,3}_[A-Z]{2})$/,
  english: "en_XX",
  comesLast: () => true,
  startsDecoder: true,
};
export const MBART_50: LanguageScheme = { ...MBART, comesLast: () => false, startsDecoder: false };
export const M2M_100: LanguageScheme = { ...MBART_50, spelling: /^__([a-z]{2,3})__$/, english: "en" };
export const NLLB: LanguageScheme = {
  spelling: /^([a-z]{3}_[A-Z][a-z]{3})$/,
  english: "eng_Latn",
  comesLast: (config) => config.legacy_behaviour === true,
  startsDecoder: false,
};

// These are in order of id. A SentencePiece model does not hold them, so only their order gives their ids.
const codes = (list: string) => list.split(/\s+/);
export const MBART_CODES = codes(`ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR
  lt_LT lv_LV my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN`);
export const MBART_50_CODES = MBART_CODES.concat(
  codes(`af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE
    ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI`),
);
export const M2M_100_CODES = codes(`af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga
  gd gl gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns
  oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu`);
export const WMT_21_CODES = codes("en ha is ja cs ru zh de");

export interface Multilingual {
  /** With every language's token special, so that none is ever written. */
  readonly added: AddedToken[];
  readonly frame: Frame;
  readonly languages: LanguageTokens;
}

export function multilingual(
  scheme: LanguageScheme,
  config: TokenizerConfig,
  added: readonly AddedToken[],
  { eos, unknown }: { readonly eos: number; readonly unknown: number },
): Multilingual {
  const ids = new Map<string, number>();
  const marked = added.map((token) => {
    const code = scheme.spelling.exec(token.content)?.[1];
    if (code === undefined) return token;
    ids.set(code, token.id);
    return { ...token, special: true };
  });
  const source = ids.get(config.src_lang ?? "");
  const frame = scheme.comesLast(config) ? joinedFrame([], [eos, "language"]) : joinedFrame(["language"], [eos]);
  return {
    added: marked,
    frame: { ...frame, language: ids.get(config.src_lang ?? scheme.english) ?? unknown },
    languages: { ids, source, startsDecoder: scheme.startsDecoder },
  };
}
