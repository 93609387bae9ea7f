// The caches where files behave as on Windows: no symbolic link is allowed, and a scanner holds new files for a moment.
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import * as files from "node:fs/promises";
import { join } from "node:path";
import { afterEach, expect, it, vi } from "vitest";
import { listDownloads } from "../../src/checkpoint/hub/cache.js";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { withLock } from "../../src/checkpoint/lock.js";
import { publish } from "../../src/checkpoint/system.js";
import { filesOf, startHub } from "./mock-hub.js";
import { scratch } from "./support.js";

vi.mock("node:fs/promises", { spy: true });

const { platform } = process;
const runAs = (value) => Object.defineProperty(process, "platform", { value });
const refusal = (code) => Object.assign(new Error(code), { code });
afterEach(() => {
  runAs(platform);
  vi.resetAllMocks();
});

it.each([
  ["takes a file's room once where there are hard links", [files.symlink], 1],
  ["keeps a copy where there are no links at all", [files.symlink, files.link], 2],
])("the hub's cache %s", async (_, refused, copies) => {
  for (const call of refused) vi.mocked(call).mockRejectedValue(refusal("EPERM"));
  const [hub, model] = [await startHub(), filesOf("models/gpt2")];
  const commit = hub.publish("tiny/gpt2", model);
  const load = async () => (await (await resolveCheckpoint("tiny/gpt2")).openWeights()).close();
  await load();
  const [{ folder, bytes }] = await listDownloads();
  const snapshot = join(folder, "snapshots", commit);
  const weights = join(snapshot, "model.safetensors");
  expect(lstatSync(weights).isFile()).toBe(true);
  expect(bytes).toBe(commit.length + copies * readdirSync(snapshot).reduce((sum, name) => sum + model[name].length, 0));

  hub.requests.length = 0;
  await load();
  expect(hub.requests).toEqual([]);

  await files.truncate(weights, 100);
  await load();
  expect(readFileSync(weights).equals(model["model.safetensors"])).toBe(true);
});

it("a rename that is refused for a moment is tried again, on Windows alone", async () => {
  const path = join(scratch(), "file");
  const write = () => {
    vi.mocked(files.rename).mockReset().mockRejectedValueOnce(refusal("EPERM")).mockRejectedValueOnce(refusal("EBUSY"));
    return publish(path, (draft) => files.writeFile(draft, "whole"));
  };
  runAs("linux");
  await expect(write()).rejects.toMatchObject({ code: "EPERM" });
  runAs("win32");
  await write();
  expect(readFileSync(path, "utf8")).toBe("whole");
});

it("a lock is taken and given up though its file is held for a moment", async () => {
  const folder = scratch();
  runAs("win32");
  for (const call of [files.writeFile, files.readFile, files.rm])
    vi.mocked(call).mockRejectedValueOnce(refusal("EPERM"));
  expect(await withLock(join(folder, "lock"), async () => readdirSync(folder))).toEqual(["lock"]);
  expect(readdirSync(folder)).toEqual([]);
});
