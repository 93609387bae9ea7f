// Markup in which every value is escaped, unless it is markup already.
import { createHash } from "node:crypto";

export class Html {
  constructor(readonly markup: string) {}
}

type Value = Html | string | number | false | undefined | readonly Value[];

const escaped = (text: string): string => text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);

function markupOf(value: Value): string {
  if (value instanceof Html) return value.markup;
  if (typeof value === "object") return value.map(markupOf).join("");
  return value === false || value === undefined ? "" : escaped(String(value));
}

export function html(parts: TemplateStringsArray, ...values: readonly Value[]): Html {
  return new Html(parts.map((part, at) => part + markupOf(values[at])).join(""));
}

/** A page that needs no network. Its policy lets only `script` run. */
export function page(title: string, style: string, body: Html, script?: string): string {
  const allowed = script && `; script-src 'sha256-${createHash("sha256").update(script).digest("base64")}'`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'${allowed ?? ""}">
<link rel="icon" href="data:,">
<title>${escaped(title)}</title>
<style>${style}</style>
${body.markup}${script ? `\n<script>${script}</script>` : ""}
</html>`;
}

export function percent(probability: number): string {
  if (probability < 1e-5) return "<0.001%";
  return `${Number((100 * probability).toPrecision(probability > 0.99 ? 3 : 2))}%`;
}

export const signed = (value: number): string => (value > -0.005 ? "0.00" : `−${(-value).toFixed(2)}`);

/** An invisible token is shown as a symbol. */
export const tokenText = (text: string): string => text.trim() || (text === "" ? "∎" : /\n/.test(text) ? "↵" : "␣");
