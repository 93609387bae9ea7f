import { closeSync, openSync } from "node:fs";
import { expect, test } from "vitest";
import { sample, trends } from "./memory.ts";

async function rising(round) {
  const samples = [];
  while (samples.length < 8) {
    round();
    samples.push(await sample());
  }
  return trends(samples).flatMap(({ figure, level }) => (level ? [] : figure));
}

test("garbage is no leak", async () => {
  expect(await rising(() => [Array(2 ** 17).fill(0.5), Buffer.alloc(2 ** 20, 1)])).toEqual([]);
});

test("objects and buffers that are kept are leaks", async () => {
  const kept = [];
  const round = () => kept.push(Array(2 ** 17).fill(0.5), Buffer.alloc(2 ** 23, 1));
  expect(await rising(round)).toEqual(["rss", "heap", "external"]);
});

test.runIf(process.platform === "linux")("files that stay open are leaks", async () => {
  const files = [];
  expect(await rising(() => files.push(openSync(process.execPath)))).toEqual(["files"]);
  for (const file of files) closeSync(file);
});
