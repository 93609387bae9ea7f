import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useScratch } from "../../../decoding/test/runtime/support.js";
import { readByLabel } from "../../src/io/whole.js";

const scratch = useScratch();
const TEXT = '{\r\n  "décision": ["Très bien"]\r\n}\r\n';

test.each([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a mark", Buffer.from(`\uFEFF${TEXT}`)],
  ["UTF-16", Buffer.from(`\uFEFF${TEXT}`, "utf16le")],
  ["Windows-1252", Buffer.from(TEXT, "latin1")],
])("a file of labels is read from %s", async (_, bytes) => {
  const path = join(scratch.folder(), "openers.json");
  writeFileSync(path, bytes);
  expect(await readByLabel(path, {})).toEqual({ décision: ["Très bien"] });
});
