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

test("flags a sentence that is not supported, and one that was copied", () => {
  vi.stubEnv("NO_COLOR", "1");
  const support = [
    { start: 0, end: 9, supported: true, copied: false },
    { start: 10, end: 18, supported: false, copied: false },
    { start: 19, end: 28, supported: true, copied: true },
  ];
  const output = { text: "Ann left. Bob ran. Eve sang.", constraints: [], sentences: [], support };
  expect(readable(output)).toBe("Ann left.\nBob ran. (not supported)\nEve sang. (copied)");
  const sentences = ["Ann left.", "Bob ran.", "Eve sang."].map((text) => ({ text, label: "up", met: true }));
  expect(readable({ ...output, sentences })).toBe(
    "[up] Ann left.\n[up] Bob ran. (not supported)\n[up] Eve sang. (copied)",
  );
});
