import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const fixture = (path) => fileURLToPath(new URL(`../fixtures/${path}`, import.meta.url));

/** From transformers. */
export const expected = JSON.parse(readFileSync(fixture("reasoning/expected.json"), "utf8"));

/** Fills a folder with the tiny Llama, whose tokenizer here has <think> and </think>. */
export function reasonerIn(folder, template = "qwen3") {
  cpSync(fixture("models/llama"), folder, { recursive: true });
  cpSync(fixture("reasoning/tokenizer.json"), join(folder, "tokenizer.json"));
  cpSync(fixture(`reasoning/templates/${template}.jinja`), join(folder, "chat_template.jinja"));
  return folder;
}
