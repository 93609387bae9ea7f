import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PAGES } from "./pages.ts";
import { moduleOf, shellOf, snippetsOf } from "./snippets.ts";

const root = join(import.meta.dirname, "../..");
const prose = (path) => readFileSync(path, "utf8").replace(/```[\s\S]*?```/g, "");
const anchorsOf = (path) =>
  Array.from(prose(path).matchAll(/^#+ (.*)/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(PAGES)("the links of %s lead somewhere", (page) => {
  const from = join(root, page);
  const links = Array.from(prose(from).matchAll(/\]\((?!https?:)([^)]+)\)/g), ([, link]) => link);
  const broken = links.filter((link) => {
    const [file, anchor] = link.split("#");
    const target = file ? join(dirname(from), file) : from;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test("blocks are found with their marks, and output is left out", () => {
  const page = "```sh\na\n```\n\n```text\nb\n```\n\n1. Then:\n\n   ```js slow\n   c\n   ```\n";
  expect(snippetsOf(page)).toEqual([
    { language: "sh", mark: undefined, code: "a\n" },
    { language: "js", mark: "slow", code: "   c\n" },
  ]);
  expect(() => snippetsOf("```sh slwo\na\n```\n")).toThrow("slwo");
});

test("a page fails at its first failing command", () => {
  const { status, stdout } = spawnSync("bash", ["-c", shellOf(["echo 1", "false | cat", "echo 2"])]);
  expect([status, `${stdout}`]).toEqual([1, "1\n"]);
});

test("a block sees the names of those before it, and may declare them again", () => {
  const source = moduleOf([
    "const a = 1, b = 2;",
    'import { EOL } from "node:os";\nconst a = 3; console.log(a + b, !EOL);',
  ]);
  expect(`${spawnSync(process.execPath, ["--input-type=module", "-e", source]).stdout}`).toBe("5 false\n");
});
