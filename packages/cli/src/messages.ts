// The library's messages, as a terminal shows them.

/** A library option in backticks, outside the quotes that hold a user's own text. */
const OPTION = /"(?:[^"\\]|\\.)*"|`(?:structure\.)?([a-zA-Z]+)`/g;

const FLAGS = new Map([
  ["plan", "--structure"],
  ["descriptions", "--guide-labels"],
]);

/** `maxNewTokens` becomes --max-new-tokens. */
export const flagOf = (name: string): string => `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;

/** Names the library's options by their flags. */
export function inFlagTerms(message: string): string {
  return message.replace(OPTION, (found, name?: string) => (name ? (FLAGS.get(name) ?? flagOf(name)) : found));
}

/** Text from a user or a model, with no control character that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, "\uFFFD");
}

/** A mistyped command line can put a queue's URL where a message would quote it. */
export function withoutCredentials(text: string): string {
  return text.replace(/(rediss?:\/+)[^\n]*@/gi, "$1***@");
}

let statusShown = false;

/** Shows a line at the foot of the terminal, in place of the last one. Every message clears it. */
export function showStatus(line: string): void {
  if (line === "" && !statusShown) return;
  process.stderr.write(`\r\x1b[K${line.slice(0, (process.stderr.columns || 80) - 1)}`);
  statusShown = line !== "";
}

/** A line on stderr that is neither an error nor a warning. */
export function inform(message: string): void {
  showStatus("");
  console.error(printable(withoutCredentials(message)));
}

export function report(kind: "error" | "warning", message: string): void {
  inform(`${kind}: ${inFlagTerms(message)}`);
}

export const warn = (message: string) => report("warning", message);

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

export const listed = (items: readonly string[]) => new Intl.ListFormat("en-GB").format(items);
