import { readdirSync } from "node:fs";
import { inRoot } from "../support/paths.ts";

const pagesIn = (folder: string): string[] =>
  readdirSync(inRoot(folder), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `${folder}/${name}`);

/** The manual, and the pages that lie beside the code that they describe. */
export const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...["examples", "docs", "tools", "benchmarks", "packages/decoding/guides"].flatMap(pagesIn),
];
