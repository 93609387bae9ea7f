// t5-small on interface strings, and on what lengths and likelihoods need a real tokenizer for.
import { afterAll, expect, test } from "vitest";
import { loadGenerator } from "../../src/index.js";

const DOWNLOAD = { timeout: 900_000 };
const loading = loadGenerator("google-t5/t5-small", { threads: 1 });
afterAll(async () => (await loading).dispose());

test.each([
  [
    "Thanks! Your order has shipped. It should arrive on Friday. Questions? Call us. We are happy to help. Have a nice day!",
    {},
    /^([^.!?]+[.!?]){7}$/,
  ],
  ["Open the file.", {}, /[Öö]ffnen/],
  [
    "Hello {{user.name}}, you have {count} new messages.",
    {},
    /^Hallo \{\{user\.name\}\}, [^{]+ \{count\} neue Nachrichten\.$/,
  ],
  ["Great job 👍 See you tomorrow.", {}, /^\S.* 👍 .*morgen/],
  ["Get 50% off, if the total is < 5.", {}, /50 ?%.* < 5/],
  ["We use two indicators.", { require: ["Indikator"] }, /^Wir \w+ zwei Indikatoren\.$/],
  ["Send the invoices to the customers.", { glossary: { invoice: "Faktura" } }, /Faktura/],
  ["Change the name of your account.", { glossary: { account: "Konto" } }, /Ihres Kontos/],
])("%s", DOWNLOAD, async (source, options, expected) => {
  const { text, tokenIds } = await (await loading).generate(source, { to: "de", ...options });
  expect(text).toMatch(expected);
  expect(tokenIds).not.toContain(2);
});

test("a word that does not belong is not padded, and is reported", DOWNLOAD, async () => {
  const source = "translate English to German: Now researchers have been able to map this length onto an age.";
  const { text, warnings } = await (await loading).generate(source, { require: ["New York"] });
  expect(text).toMatch(/^[\p{L} ,]+\.$/u);
  expect(warnings.map(({ code }) => code)).toEqual(["PHRASE_MISFIT"]);
});

test("a limit of characters does not count the space that decoding drops", DOWNLOAD, async () => {
  const source = "translate English to German: The house is small.";
  const result = await (await loading).generate(source, { maxChars: "Das Haus ist klein.".length, prefix: "Das" });
  expect(result).toMatchObject({ text: "Das Haus ist klein.", finish: "eos" });
});

test("an output's likelihood is the log-probability that its search found", DOWNLOAD, async () => {
  const [model, source] = [await loading, "translate English to German: The house is small."];
  const { text, logProb, tokens } = await model.generate(source);
  expect(await model.likelihood(source, [text])).toEqual([
    { logProb: expect.closeTo(logProb, 4), tokens, truncated: false },
  ]);
});
