// The code blocks of a Markdown page, and the programs that they add up to.

/** A word after a block's language says when it runs. With none, it always does. */
const MARKS = ["slow", "by-hand"];
const RUNNABLE = ["sh", "js"];
const IMPORT = /^import .*;$/gm;

export interface Snippet {
  readonly language: string;
  readonly mark: string | undefined;
  readonly code: string;
}

/** The blocks that are meant to be run. */
export function snippetsOf(markdown: string): Snippet[] {
  const blocks = markdown.matchAll(/^( *)```(.*)\n([\s\S]*?)^\1```$/gm);
  return Array.from(blocks, ([, _indent, info = "", code = ""]) => {
    const [language = "", mark] = info.split(" ");
    if (mark !== undefined && !MARKS.includes(mark))
      throw new Error(`Mark a block ${MARKS.join(" or ")}, not ${mark}.`);
    return { language, mark, code };
  }).filter(({ language }) => RUNNABLE.includes(language));
}

/** One script, which stops at the first command that fails. */
export const shellOf = (blocks: readonly string[]): string => ["set -euo pipefail", ...blocks].join("\n");

/** One module. Each block is nested in the one before, so it may use that one's names or declare them anew. */
export function moduleOf(blocks: readonly string[]): string {
  const imports = blocks.flatMap((code) => code.match(IMPORT) ?? []);
  const bodies = blocks.map((code) => `{\n${code.replace(IMPORT, "")}`);
  return [...imports, ...bodies, "}".repeat(blocks.length)].join("\n");
}
