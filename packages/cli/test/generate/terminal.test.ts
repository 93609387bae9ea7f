import { afterEach, expect, test, vi } from "vitest";
import { forTerminal } from "../../src/generate/terminal.js";

afterEach(() => vi.unstubAllEnvs());
const readable = (output) => forTerminal(output).replaceAll("\x1b[1;4m", "«").replaceAll("\x1b[22;24m", "»");

test("marks phrases, overlapping or not, and each sentence's label", () => {
  vi.stubEnv("NO_COLOR", "1");
  const output = {
    text: "See New York Minster. Ann left.",
    constraints: [
      { start: 22, end: 25 },
      { start: 4, end: 12 },
      { start: 8, end: 20 },
      { start: null, end: null },
    ],
    sentences: [
      { text: "See New York Minster.", label: "up", predicted: "up", met: true },
      { text: "Ann left.", label: "down", predicted: "up", met: false },
    ],
  };
  expect(readable(output)).toBe("[up]   See «New York»« Minster».\n[down] «Ann» left. (reads as up)");
});

test("an escape sequence in the text stays text", () => {
  expect(readable({ text: "a\x1b[2Jb", constraints: [], sentences: [] })).toBe("a\uFFFD[2Jb");
});
