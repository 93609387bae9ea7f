// Markup in which every value is escaped, unless it is markup already.

export class Html {
  constructor(readonly markup: string) {}
}

type Value = Html | string | number | false | undefined | readonly Value[];

export const escaped = (text: string): string => text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);

function markupOf(value: Value): string {
  if (value instanceof Html) return value.markup;
  if (typeof value === "object") return value.map(markupOf).join("");
  return value === false || value === undefined ? "" : escaped(String(value));
}

export function html(parts: TemplateStringsArray, ...values: readonly Value[]): Html {
  return new Html(parts.map((part, at) => part + markupOf(values[at])).join(""));
}

export function percent(probability: number): string {
  if (probability < 1e-5) return "<0.001%";
  return `${Number((100 * probability).toPrecision(probability > 0.99 ? 3 : 2))}%`;
}

export const signed = (value: number): string => (value > -0.005 ? "0.00" : `−${(-value).toFixed(2)}`);

/** A token that would leave no mark gets a sign. */
export const tokenText = (text: string): string => text.trim() || (text === "" ? "∎" : /\n/.test(text) ? "↵" : "␣");
