// The types of the staged packages against their reports. `npm run contract:update` accepts a change.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CompilerState, Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { afterAll, expect, test } from "vitest";

const root = join(import.meta.dirname, "../..");
const scratch = mkdtempSync(join(tmpdir(), "steerbeam-api-"));
afterAll(() => rmSync(scratch, { recursive: true }));

const ENTRIES = { steerbeam: "dist/index", metrics: "dist/metrics", wordnet: "build/wordnet/dist/index" };
const entryOf = (name) => join(root, ENTRIES[name]);
const typesOf = (name) => `${entryOf(name)}.d.ts`;

function configFor(name) {
  const compilerOptions = { module: "nodenext", target: "es2023", strict: true, skipLibCheck: true, types: ["node"] };
  return ExtractorConfig.prepare({
    packageJsonFullPath: join(root, "package.json"),
    configObjectFullPath: undefined,
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: typesOf(name),
      newlineKind: "lf",
      compiler: { overrideTsconfig: { compilerOptions, files: Object.keys(ENTRIES).map(typesOf) } },
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder: scratch,
        reportTempFolder: scratch,
        includeForgottenExports: true,
      },
      messages: { compilerMessageReporting: { default: { logLevel: "error" } } },
    },
  });
}

const compilerState = CompilerState.create(configFor("steerbeam"));

function messageCallback(message) {
  message.handled = message.messageId === "console-preamble";
}

/** The declarations alone, so that a reworded comment changes nothing. One without `export` has no public name. */
function reportOf(name) {
  expect(Extractor.invoke(configFor(name), { compilerState, messageCallback }).errorCount).toBe(0);
  const [, code] = /```ts\n+(.*)```/s.exec(readFileSync(join(scratch, `${name}.api.md`), "utf8"));
  return code.replace(/^ *\/\/.*\n/gm, "").replace(/\n+$/, "\n");
}

test.each(Object.keys(ENTRIES))("%s is as its report says, and docs/api.md has all its values", async (name) => {
  const report = reportOf(name);
  await expect(report).toMatchFileSnapshot(`reports/${name}.api.txt`);

  const values = Object.keys(await import(`${entryOf(name)}.js`));
  const declared = Array.from(report.matchAll(/^export (?:class|const|function) (\w+)/gm), ([, value]) => value);
  expect(declared).toEqual(expect.arrayContaining(values));
  const page = readFileSync(join(root, "docs/api.md"), "utf8");
  expect(values.filter((value) => !new RegExp(`\`${value}[\`(]`).test(page))).toEqual([]);
});
