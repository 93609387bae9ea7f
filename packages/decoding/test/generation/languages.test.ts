// `from` and `to` on the tiny BART, with each multilingual tokenizer in place of its own.
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { languagePair } from "../../src/checkpoint/language-tokens.js";
import { loadGenerator } from "../../src/index.js";
import { failure, fixture } from "../checkpoint/support.js";
import { FP32, useScratch } from "../runtime/support.js";
import { fixtureRows } from "./support.js";

const { copyOf } = useScratch();
const REFERENCES = fixtureRows("translations.jsonl");

async function load(name) {
  const reference = REFERENCES.find((each) => each.name === name);
  const folder = copyOf("bart", { tokenizer_class: reference.class });
  for (const file of ["tokenizer.json", "tokenizer_config.json"]) rmSync(join(folder, file));
  const filter = (path) => !/[\\/]config\.json$/.test(path);
  cpSync(fixture(`tokenizers/${name}`), folder, { recursive: true, filter });
  writeFileSync(join(folder, "generation_config.json"), JSON.stringify(reference.settings));
  const model = await loadGenerator(folder, FP32);
  onTestFinished(() => model.dispose());
  return model;
}

test.each(REFERENCES)(
  "$name translates as transformers does, with pairs at once",
  async ({ name, source, outputs }) => {
    const model = await load(name);
    const results = await Promise.all(
      outputs.map(({ options }) => model.generate(source, { ...options, by: "text", protect: false })),
    );
    expect(results).toMatchObject(
      outputs.map(({ text, tokenIds, logProb }) => ({ text, tokenIds, logProb: expect.closeTo(logProb, 3) })),
    );
  },
);

test.each([
  ["mbart-spiece", /[a-z]{2}_[A-Z]{2}/],
  ["mbart50", /[a-z]{2}_[A-Z]{2}/],
  ["m2m100", /__[a-z]+__/],
  ["nllb", /[a-z]{3}_[A-Z]/],
])("%s keeps phrases, terms and spans, and writes no language's token", async (name, token) => {
  const model = await load(name);
  const options = { from: "en", to: "de", glossary: { ferry: "Boot" }, require: ["Hafen"], maxNewTokens: 20, beams: 3 };
  const stream = model.stream("The ferry left {port} early. Ask %s now.", options);
  let streamed = "";
  for await (const piece of stream) streamed += piece.text;
  const { text, constraints, warnings } = await stream.result;
  expect(constraints.map(({ met }) => met)).toEqual([true, true]);
  for (const part of [/Boot/, /Hafen/, /\{port\}.*%s/]) expect(text).toMatch(part);
  expect(warnings.map(({ code }) => code)).not.toContain("SPAN_MISPLACED");
  expect(text).not.toMatch(token);
  expect(streamed).toBe(text);
});

test("a direction that the model cannot take is refused", async () => {
  const model = await load("nllb");
  for (const [options, error] of [
    [{ to: "de" }, failure("INVALID_OPTION", /source's language\. Set `from`/)],
    [{ from: "en", to: "la" }, failure("UNSUPPORTED_LANGUAGE", /into "la"\. It has ace_Arab, .*zul_Latn\. Set `to`/)],
    [{ from: "sr-Latn", to: "en" }, failure("UNSUPPORTED_LANGUAGE", /from "sr-Latn".*as srp_Cyrl\. Set `from`/)],
    [{ from: "en", to: "xyz_Latn" }, failure("UNSUPPORTED_LANGUAGE", /into "xyz_Latn"/)],
    // The tiny BART has fewer tokens than this tokenizer.
    [{ from: "en", to: "zu" }, { code: "TOKEN_OUT_OF_RANGE" }],
  ]) {
    await expect(model.generate("Hello.", options)).rejects.toMatchObject(error);
  }
});

describe.each([
  [
    "nllb",
    "zh zho_Hans, zh-TW zho_Hant, zh_Hant zho_Hant, sr srp_Cyrl, fa pes_Arab, fa-AF prs_Arab, ko kor_Hang, no nob_Latn, " +
      "nn nno_Latn, ps pbt_Arab, tw twi_Latn, ak aka_Latn, ks-Deva kas_Deva, ms zsm_Latn, DEU-latn deu_Latn",
    ["sr-Latn", "sr-ME", "hi-Latn"],
  ],
  ["m2m100", "nso ns, ns ns, fil tl, iw he, zh-CN zh, de_DE de, deu_Latn de", ["zh-TW", "sr-Latn", "eu"]],
  ["mbart50", "tl tl_XX, pt-BR pt_XX, sw sw_KE, zh-Hans zh_CN", ["zh-TW", "da"]],
])("%s", (name, pairs, lacking) => {
  test("finds its own code for an ordinary one, and writes no other script than was asked for", async () => {
    const { languages } = await (await resolveCheckpoint(fixture(`tokenizers/${name}`))).loadTokenizer();
    const codeFor = (to) => {
      const { target } = languagePair(name, languages, "en", to);
      return [...languages.ids].find(([, id]) => id === target)[0];
    };
    const asked = pairs.split(", ").map((pair) => pair.split(" ")[0]);
    expect(asked.map((code) => `${code} ${codeFor(code)}`).join(", ")).toBe(pairs);
    for (const code of lacking) expect(() => codeFor(code)).toThrow(`does not translate into "${code}"`);
  });
});
