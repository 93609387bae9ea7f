// Runs the manual's commands and snippets as they are printed, each page in an empty folder that has the package and the
// examples. A page's shell blocks go first, then its JavaScript.
//
//   npm run test:docs -- [--slow] [PAGE...]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { inRoot } from "../support/paths.ts";
import { PAGES } from "./pages.ts";
import { moduleOf, type Snippet, shellOf, snippetsOf } from "./snippets.ts";

const LINKS = {
  examples: "examples",
  tools: "tools",
  "node_modules/steerbeam": ".",
  "node_modules/@steerbeam/wordnet": "build/wordnet",
  "node_modules/zod": "node_modules/zod",
  "node_modules/.bin/steerbeam": "dist/cli.js",
};
const LANGUAGES = {
  sh: { file: "page.sh", program: "bash", combine: shellOf },
  js: { file: "page.mjs", program: process.execPath, combine: moduleOf },
};

function makeFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "steerbeam-docs-"));
  for (const [link, target] of Object.entries(LINKS)) {
    mkdirSync(dirname(join(folder, link)), { recursive: true });
    symlinkSync(inRoot(target), join(folder, link));
  }
  return folder;
}

async function succeeds(program: string, file: string, cwd: string): Promise<boolean> {
  const env = { ...process.env, PATH: join(cwd, "node_modules/.bin") + delimiter + process.env.PATH };
  // In a group of its own, so that the servers that a page starts end with it.
  const child = spawn(program, [file], { cwd, env, stdio: ["ignore", "inherit", "inherit"], detached: true });
  const stop = () => {
    try {
      process.kill(-child.pid!);
    } catch {
      // Nothing was left running.
    }
  };
  process.once("SIGINT", stop);
  await once(child, "exit");
  process.off("SIGINT", stop);
  stop();
  return child.exitCode === 0;
}

async function runPage(snippets: readonly Snippet[]): Promise<boolean> {
  const folder = makeFolder();
  try {
    for (const [name, { file, program, combine }] of Object.entries(LANGUAGES)) {
      const blocks = snippets.filter(({ language }) => language === name).map(({ code }) => code);
      writeFileSync(join(folder, file), combine(blocks));
      if (blocks.length > 0 && !(await succeeds(program, file, folder))) return false;
    }
    return true;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const { values, positionals } = parseArgs({ options: { slow: { type: "boolean" } }, allowPositionals: true });
for (const page of positionals.length > 0 ? positionals : PAGES) {
  const all = snippetsOf(readFileSync(inRoot(page), "utf8"));
  const chosen = all.filter(({ mark }) => mark === undefined || (mark === "slow" && values.slow));
  console.log(`\n== ${page}: running ${chosen.length} of ${all.length} blocks`);
  if (!(await runPage(chosen))) {
    console.error(`A block of ${page} failed.`);
    process.exit(1);
  }
}
