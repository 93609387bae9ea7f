// The library's messages, as a terminal shows them.

/** A library option in backticks, outside the quotes that hold a user's own text. */
const OPTION = /"(?:[^"\\]|\\.)*"|`(?:structure\.)?([a-zA-Z]+)`/g;

const FLAGS = new Map([
  ["plan", "--structure"],
  ["descriptions", "--guide-labels"],
]);

/** Names the library's options by their flags: `maxNewTokens` becomes --max-new-tokens. */
export function inFlagTerms(message: string): string {
  return message.replace(OPTION, (found, name?: string) => {
    if (name === undefined) return found;
    return FLAGS.get(name) ?? `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
  });
}

/** Text from a user or a model, with no control character that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, "\uFFFD");
}

export function report(kind: "error" | "warning", message: string): void {
  console.error(`${kind}: ${printable(inFlagTerms(message))}`);
}
