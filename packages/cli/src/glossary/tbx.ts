// TermBase eXchange, in the elements of 2008 and of 2019.
import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { readWhole } from "../io/whole.js";
import { type Concept, refuse } from "./concepts.js";

const DEPRECATED = /^(deprecated|superseded|notRecommended|forbidden)/;

function within(element: XmlElement, ...names: string[]): XmlElement[] {
  const children = element.children.filter((child) => child instanceof XmlElement);
  return children.flatMap((child) =>
    names.includes(child.name.replace(/^.*:/, "")) ? [child] : within(child, ...names),
  );
}

function termsOf(section: XmlElement) {
  const terms = within(section, "term").map((term) => {
    const notes = term.parent === section ? [] : within(term.parent as XmlElement, "termNote", "administrativeStatus");
    return { text: term.text.trim(), isDeprecated: notes.some(({ text }) => DEPRECATED.test(text.trim())) };
  });
  const textsWhere = (deprecated: boolean) =>
    terms.filter(({ text, isDeprecated }) => text !== "" && isDeprecated === deprecated).map(({ text }) => text);
  const language = (section.attributes["xml:lang"] ?? section.attributes.lang ?? "").toLowerCase();
  return { language, texts: textsWhere(false), deprecated: textsWhere(true) };
}

export async function readTbx(path: string): Promise<Concept[]> {
  const text = await readWhole(path);
  try {
    const root = parseXml(text).root!;
    const concepts = within(root, "termEntry", "conceptEntry").map((entry) =>
      within(entry, "langSet", "langSec").map(termsOf),
    );
    // The file's own language comes first, as the source where none is named.
    const own = concepts.flat().find(({ language }) => language === root.attributes["xml:lang"]?.toLowerCase());
    return own ? [[{ language: own.language, texts: [] }], ...concepts] : concepts;
  } catch (cause) {
    return refuse(`${path} is not well-formed XML: ${(cause as Error).message.split("\n")[0]}. Export it again.`);
  }
}
