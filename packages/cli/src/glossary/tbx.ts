// TermBase eXchange, in the elements of 2008 and of 2019.
import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { readWhole } from "../io/whole.js";
import { refuse, type Termbase } from "./concepts.js";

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

export async function readTbx(path: string): Promise<Termbase> {
  const text = await readWhole(path);
  try {
    const root = parseXml(text).root!;
    const concepts = within(root, "termEntry", "conceptEntry").map((entry) =>
      within(entry, "langSet", "langSec").map(termsOf),
    );
    return { concepts, own: root.attributes["xml:lang"] };
  } catch (cause) {
    return refuse(`${path} is not well-formed XML: ${(cause as Error).message.split("\n")[0]}. Export it again.`);
  }
}
