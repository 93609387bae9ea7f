import { afterAll, expect, test } from "vitest";
import { readGlossary } from "../src/glossary/index.js";
import { Workshop } from "./datasets/support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());

async function read(name, text, direction = {}) {
  shop.write(name, text);
  return (await readGlossary(shop.path(name), () => {}))(direction);
}

const TERMS = { source: ["Quelle"], "log in, now": ["anmelden", "einloggen"] };
const concept = (entry, section, terms) =>
  `<${entry}>${Object.entries(terms)
    .map(([language, each]) => `<${section} xml:lang="${language}">${each}</${section}>`)
    .join("")}</${entry}>`;
const tig = (term, note = "") =>
  `<tig><term>${term}</term>${note && `<termNote type="administrativeStatus">${note}</termNote>`}</tig>`;
const TBX = `<?xml version="1.0"?><!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd"><martif xml:lang="en-US"><text><body>
${concept("termEntry", "langSet", { de: tig("Quelle") + tig("Born", "deprecatedTerm-admn-sts"), "en-US": tig("source") })}
${concept("termEntry", "langSet", { "en-US": tig("log in&#44; <hi>now</hi>"), de: tig("anmelden") + tig("einloggen") })}
</body></text></martif>`;

test.each([
  ["none.csv", 'source,Quelle\n"log in, now",anmelden\n"log in, now",einloggen\n', {}],
  ["none.tsv", "source\tQuelle\nlog in, now\tanmelden | einloggen\n", {}],
  ["none.txt", "\uFEFFsource\tQuelle\r\nlog in, now\tanmelden | einloggen\r\n", {}],
  ["codes.csv", "en;de\nsource;Quelle\nlog in, now;anmelden | einloggen\n", {}],
  ["names.tsv", "German\tEnglish\nQuelle\tsource\nanmelden\tlog in, now\neinloggen\tlog in, now\n", { to: "de" }],
  [
    "three.tsv",
    "en-GB\tfr\tde_DE\tnote\nsource\tsource\tQuelle\tx\nlog in, now\t\tanmelden | einloggen\t\n",
    { from: "en", to: "de" },
  ],
  ["labels.tsv", "Term\tTranslation\nsource\tQuelle\nlog in, now\tanmelden | einloggen\n", {}],
  [
    "deepl.csv",
    'source,Quelle,EN,DE\nsource,fuente,EN,ES\n"log in, now",anmelden | einloggen,EN,DE\n',
    { from: "en", to: "de" },
  ],
  ["codes.jsonl", '{"en":"source","de":"Quelle"}\n{"en":"log in, now","de":["anmelden","einloggen"]}\n', {}],
  ["pandas.csv", ',source,target\n0,source,Quelle\n1,"log in, now",anmelden | einloggen\n', {}],
  ["ids.tsv", "id\ten\tde\n1\tsource\tQuelle\n2\tlog in, now\tanmelden | einloggen\n", {}],
  ["keys.tsv", "Domain\tEnglish\tGerman\tNotes\na\tsource\tQuelle\tb\nc\tlog in, now\tanmelden | einloggen\td\n", {}],
  ["defined.tsv", "target_term\tDefinition\tTerm\nQuelle\ta\tsource\nanmelden | einloggen\tb\tlog in, now\n", {}],
  ["crowdin.tsv", "Term [en]\tNote [en]\tTerm [de]\nsource\ta\tQuelle\nlog in, now\tb\tanmelden | einloggen\n", {}],
  ["mixed.tsv", "source\tQuelle\nlog in, now\tanmelden | einloggen\tEN\tDE\n", {}],
  [
    "pairs.tsv",
    "source\ttarget\tsource_lang\ttarget_lang\nsource\tQuelle\ten\tde\nsource\tfuente\ten\tes\nlog in, now\tanmelden | einloggen\ten\tde\n",
    { from: "en", to: "de" },
  ],
  ["rows.txt", '{"source":"source","target":"Quelle"}\n{"source":"log in, now","target":"anmelden | einloggen"}\n', {}],
  ["codes.json", '[{"en":"source","de":"Quelle"},{"en":"log in, now","de":["anmelden","einloggen"]}]', {}],
  ["variants.tbx", TBX.replace('"de"', '"de-DE"').replace('lang="en-US"', 'lang="en"'), { to: "de" }],
  ["old.tbx", TBX, {}],
  [
    "new.tbx",
    TBX.replaceAll("termEntry", "conceptEntry").replaceAll("langSet", "langSec").replaceAll("tig>", "termSec>"),
    { to: "de" },
  ],
])("%s is read", async (name, text, direction) => {
  expect(await read(name, text, direction)).toEqual(TERMS);
});

test("a deprecated term is found, and never asked for", async () => {
  expect(await read("back.tbx", TBX, { to: "en" })).toMatchObject({ Born: ["source"], Quelle: ["source"] });
});

test.each([
  ["many.csv", "en,de,fr\na,b,c\n", {}, /has terms in en, de, fr\. Choose two with --from and --to/],
  ["sources.csv", "fr,en,de\na,b,c\n", { to: "de" }, /Choose two/],
  ["script.csv", "en,zh-Hans\na,b\n", { to: "zh-TW" }, /none in zh-TW/],
  ["lokalise.csv", "term;description;casesensitive\na;b;no\n", {}, /more than two columns at line 1/],
  ["single.csv", "account\ninvoice\n", {}, /lacks a term or its target at line 1/],
  ["other.csv", "en,de\na,b\n", { to: "fr" }, /none in fr/],
  ["cut.tbx", TBX.slice(0, 300), {}, /not well-formed XML/],
  ["entities.tbx", '<!DOCTYPE a [<!ENTITY b "c">]><martif>&b;</martif>', {}, /not well-formed XML/],
  ["empty.tbx", "<martif/>", {}, /no terms/],
])("%s is refused", async (name, text, direction, message) => {
  await expect(read(name, text, direction)).rejects.toMatchObject({
    code: "INVALID_GLOSSARY",
    message: expect.stringMatching(message),
  });
});
