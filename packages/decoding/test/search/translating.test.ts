// Sentence by sentence, protected spans and inflection, with a model whose language is a cipher.
import fc from "fast-check";
import { expect, test } from "vitest";
import { translatorOf } from "../../src/checkpoint/languages.js";
import { termsIn } from "../../src/constraints/phrases/glossary.js";
import { scrambled, scriptedModel, tableModel } from "./table-model.js";

const LETTERS = [..."abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 .,:!?[]-'"];
const cipher = (text) => text.replace(/[aeiou]/g, (vowel) => "eioua"["aeiou".indexOf(vowel)]);

/** It translates what follows a colon and a bar, or else all. `read` gets each source. */
function translator(logits = undefined) {
  const read = new Set();
  const table = tableModel(
    LETTERS,
    logits ??
      ((tokens, bytes) => {
        const source = Buffer.from(bytes).toString();
        read.add(source);
        const next = cipher(source.replace(/^.*:\|/, ""))[tokens.length] ?? "";
        return ["", ...LETTERS].map((letter) => (letter === next ? 0 : -12));
      }),
  );
  table.facts.translator = async (_, hasPrompt) => (hasPrompt ? {} : { prompt: "de:|" });
  return { ...table, read };
}

test("sentences are read one at a time, in one batch, and joined with the source's own spacing", async () => {
  const { model, read, stats } = translator();
  const source = "  Thanks! Dr. Lee paid 3.5 dollars.   Call us.\r\n\r\n- 42 -\n\tGood day\n";
  const result = await model.generate(source, { to: "de" });
  expect(result).toMatchObject({ text: cipher(source), finish: "eos", warnings: [] });
  expect([...read].sort()).toEqual(
    ["Call us.", "Dr. Lee paid 3.5 dollars.", "Good day", "Thanks!"].map((each) => `de:|${each}`),
  );
  expect(stats.steps).toBeLessThan(30);
});

test("a prompt around the text is given to each sentence, with or without a language", async () => {
  for (const options of [{ by: "sentence" }, { to: "de" }]) {
    const { model, read } = translator();
    await model.generate("own:|One. Two.", { ...options, phrasesFrom: "One. Two." });
    expect([...read]).toEqual(["own:|One.", "own:|Two."]);
  }
});

test("a sentence of any length is cut into parts that the model can read", async () => {
  const { model, read } = translator();
  const source = `${"some more words, ".repeat(90)}${"x".repeat(700)}`;
  expect((await model.generate(source, { to: "de" })).text).toBe(cipher(source));
  expect(Math.max(...[...read].map(({ length }) => length))).toBeLessThan(370);
});

test.each([
  ["Hello «{{user.name}}», see «{count}» items", "Hello X1, see X2 items"],
  ["Page «%1$d» of «%(last)s», at «%.2f%%»", "Page X1 of X2, at X3"],
  ['Click «<a href="/a>b">»here«</a>», or wait', "Click [1] here [2], or wait"],
  ["«<b>»Note«</b>» this«<br/>»", "Note [1] this"],
  ["See «https://a.org/x_(y)?q=1». Now", "See X1."],
  ["Mail «a.b@c.example.org», then run «`ls -a`»", "Mail X1, then run X2"],
  ["Good «👩‍💻» job «👍🏽» See you", "Good [1] job"],
  ["Use «%dpx» and«&nbsp;»«X1» or «[1]» here", "Use X1 and X2 or [3] here"],
  ['Name:«\\t»Use «\\"»Save«\\"» in «C:\\Users\\name\\report.txt» now', "Use [1] Save [2] in X3 now"],
  ["Please «%1$s»sign «in%2$s» or «{link}»register«{/link}» now", "Please X1 sign X2 or [3] register [4] now"],
  ["«<![CDATA[»A «caf&eacute;» for «<%= name %>», «$user» or «%[1]s»«]]>»", "A X1 for X2, X3 or X4"],
  ["Visit «example.com/help-me» or «josé@exämple.de» today", "Visit X1 or X2 today"],
  ["Ask «ACME-7» today", "Ask X1 today"],
])("%s keeps what is marked", async (marked, seen) => {
  const { model, read } = translator();
  const source = marked.replace(/[«»]/g, "");
  const expected = marked
    .split(/[«»]/)
    .map((part, at) => (at % 2 ? part : cipher(part)))
    .join("");
  expect((await model.generate(source, { to: "de", protect: [/acme-\d/i] })).text).toBe(expected);
  expect(read).toContain(`de:|${seen}`);
});

test("whatever the model writes, each span is there once, and tags and printf's arguments keep their order", async () => {
  const words = [" X", "1", "2", "3", "4", " [", "]", " so", "."];
  const { model, facts } = tableModel(words, scrambled(words.length + 1, 3));
  facts.translator = async () => ({});
  const spans = fc.shuffledSubarray(["<i>", "</i>", "%s", "%d", "{a}", "🎉"], { minLength: 1, maxLength: 4 });
  const search = fc.constantFrom({}, { beams: 1 }, { sample: true, seed: 3 });
  const property = fc.asyncProperty(spans, search, async (chosen, options) => {
    const { text, warnings } = await model.generate(`so ${chosen.join(" so ")} so`, { to: "de", ...options });
    for (const span of chosen) expect(text.split(span), text).toHaveLength(2);
    expect(text.match(/<\/?i>|%./g) ?? []).toEqual(chosen.filter((span) => /[<%]/.test(span)));
    expect(text).not.toMatch(/X\d|\[\d\]/);
    expect(warnings.map(({ code }) => code)).not.toContain("SPAN_MISPLACED");
  });
  await fc.assert(property, { numRuns: 40, seed: 1 });
});

test("a term binds its own sentence, once for each time, and offsets are into the whole text", async () => {
  const { model } = translator();
  const glossary = { cat: "cet", dog: "Hund" };
  const { text, constraints } = await model.generate("A {big} cat. No pet. The dogs saw a dog.", {
    to: "de",
    glossary,
  });
  expect(text).toMatch(/^A \{big\} cet\. Nu pit\. .*Hund.*Hund/);
  expect(constraints.map(({ start, end }) => text.slice(start, end))).toEqual([
    "cet",
    expect.stringMatching(/Hund/),
    expect.stringMatching(/Hund/),
  ]);
  expect(constraints[1].start).not.toBe(constraints[2].start);
  expect(constraints[0]).toMatchObject({ start: 8, cost: 0, from: "glossary" });
});

test("a required phrase goes into the sentence where it costs least", async () => {
  const { text, constraints } = await translator().model.generate("A big house. The cat.", {
    to: "de",
    require: ["cot"],
  });
  expect(text).toBe("A bog huasi. Thi cot.");
  expect(constraints).toMatchObject([{ phrase: "cot", start: 17, end: 20, cost: expect.closeTo(12, 3) }]);
});

test.each(["\\'", "&#39;"])(
  "an apostrophe that is escaped as %s is read plainly, and escaped again",
  async (escaped) => {
    const { model, read } = translator();
    const { text, constraints } = await model.generate(`It${escaped}s a cat`, { to: "de", glossary: { cat: "cet" } });
    expect([text, [...read]]).toEqual([`It${escaped}s e cet`, ["de:|It's a cat"]]);
    expect(text.slice(constraints[0].start, constraints[0].end)).toBe("cet");
  },
);

test("a sentence that is only copied gets a warning", async () => {
  const { warnings } = await translator().model.generate("Try my gym. OK", { to: "de" });
  expect(warnings).toEqual([{ code: "NOT_TRANSLATED", message: expect.stringContaining('"Try my gym."') }]);
});

test.each([
  [{ require: ["Indikator"] }, [" zwei", " Indikator", "en"], "Indikatoren"],
  [{ require: ["Konto"] }, [" des", " Benutzer", "kontos"], "Benutzerkontos"],
  [{ require: ["neue Datei"] }, [" Neue", " Datei", "en"], "Neue Dateien"],
  [{ require: ["Tag"] }, [" am", " Tag", "e"], "Tage"],
])("%j is met by the model's own form", async (options, script, word) => {
  const { model } = scriptedModel([script], [" Konto", " neue"]);
  const { text, constraints } = await model.generate("x", { ...options, match: "inflected" });
  expect(text).toBe(script.join(""));
  expect(text.slice(constraints[0].start, constraints[0].end)).toBe(word);
  expect((await model.generate("x", options)).text).not.toBe(text);
});

test.each([
  ["guarantee", " guarantee", "d", false],
  ["art", " art", "s", false],
  ["art", " art", "icle", true],
  ["rate", " sepa", "rate", true],
  ["connect", " dis", "connect", true],
  ["connect", " interconnect", "s", false],
])("with %s forbidden in any form, is%s%s allowed: %s", async (phrase, start, end, allowed) => {
  const { model } = scriptedModel([[start, end], [" no"]]);
  expect((await model.generate("x", { forbid: [phrase], match: "inflected" })).text).toBe(
    allowed ? start + end : " no",
  );
});

test("a term is found in its plural, and in no other word", () => {
  const glossary = { invoice: "a", city: "b", box: "c", car: "d", Rechnung: "e", "user account": "f" };
  const found = (source, inflected) =>
    termsIn(glossary, source, { inflected, from: "de" })
      .map(({ target }) => target)
      .join("");
  const source = "Invoices, cities, boxes, cars, Rechnungen, user accounts; cares, care, boxer, citiesx";
  expect([found(source, true), found(source, false)]).toEqual(["abcdef", ""]);
  expect(termsIn({ Print: "x" }, "Printer", { inflected: true })).toEqual([]);
});

test.each([
  ["{n, plural, one {# file} other {# files}}", {}, "UNSUPPORTED_MESSAGE", /ICU plural on "n"/],
  ["A.", { grounded: true }, "CONFLICTING_OPTIONS", /one language/],
  ["A.", { best: 2 }, "CONFLICTING_OPTIONS", /`best`.*`by` to text/],
  ["A.", { protect: ["("] }, "INVALID_OPTION", /regular expressions/],
  ["A.", { to: "klingonese" }, "INVALID_OPTION", /`to` must be a language's code/],
  ["A.", { to: undefined, from: "en" }, "CONFLICTING_OPTIONS", /`from` needs `to`/],
])("%s with %j is refused", async (source, options, code, message) => {
  const { model, stats } = translator();
  await expect(model.generate(source, { to: "de", ...options })).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
  expect(stats.calls).toEqual([]);
});

const checkpoint = (config, files = {}) => ({ name: "it", config, readJson: async (file) => files[file] });
const T5 = checkpoint({
  task_specific_params: {
    translation_en_to_de: { prefix: "to German: ", num_beams: 4 },
    summarization: { prefix: "s" },
  },
});
const PAIR = checkpoint(
  { model_type: "marian" },
  { "tokenizer_config.json": { source_lang: "en", target_lang: "de" } },
);
const MANY = checkpoint(
  { model_type: "marian" },
  {
    "tokenizer_config.json": { source_lang: "eng", target_lang: "roa" },
    "vocab.json": { ">>fra<<": 1, ">>por<<": 2, ">>pt_BR<<": 3 },
  },
);

test.each([
  [T5, { to: "de-AT" }, { prompt: "to German: ", beams: 4 }],
  [T5, { to: "es" }, /into Spanish\. It has en to de/],
  [T5, { from: "fr", to: "de" }, /from French into German/],
  [PAIR, { from: "en", to: "deu" }, {}],
  [PAIR, { from: "de", to: "en" }, /It has en to de/],
  [MANY, { to: "fr" }, { marker: ">>fra<< " }],
  [MANY, { to: "pt-BR" }, { marker: ">>pt_BR<< " }],
  [MANY, { to: "de" }, /fra/],
  [checkpoint({}), { to: "de" }, /lists no languages/],
])("direction %# gets the model's own prompt, or is refused", async (model, direction, expected) => {
  const asked = translatorOf(model, { hasChatTemplate: false })(direction, false);
  if (expected instanceof RegExp)
    await expect(asked).rejects.toMatchObject({
      code: "UNSUPPORTED_LANGUAGE",
      message: expect.stringMatching(expected),
    });
  else expect(await asked).toEqual(expected);
});
