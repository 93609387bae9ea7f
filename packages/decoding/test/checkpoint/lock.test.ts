import { once } from "node:events";
import { readdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, it } from "vitest";
import { withLock } from "../../src/checkpoint/lock.js";
import { built, runNode, scratch } from "./support.js";

/** The most that held the lock at one time, of several that all want it. */
async function mostHolders(path) {
  let [holders, most] = [0, 0];
  const work = async () => {
    most = Math.max(most, ++holders);
    await setTimeout(5);
    holders--;
  };
  await Promise.all(Array.from({ length: 6 }, () => withLock(path, work)));
  return most;
}

it("admits one at a time, and leaves no file", async () => {
  const folder = scratch();
  expect(await mostHolders(join(folder, "lock"))).toBe(1);
  await expect(withLock(join(folder, "lock"), () => Promise.reject(new Error("failed")))).rejects.toThrow("failed");
  expect(readdirSync(folder)).toEqual([]);
});

it("waits for another process until an abort, and takes over once that process is killed", async () => {
  const path = join(scratch(), "lock");
  const { child, exit } = runNode(`import { withLock } from "${built("lock")}";
    await withLock(${JSON.stringify(path)}, () => new Promise(() => setInterval(() => console.log("held"), 50)));`);
  await once(child.stdout, "data");
  const waiting = withLock(path, async () => "taken", { signal: AbortSignal.timeout(300) });
  await expect(waiting).rejects.toMatchObject({ name: "TimeoutError" });
  child.kill("SIGKILL");
  await exit;
  // Dated so that it never falls silent in this test's life: only the holder's death can free it.
  utimesSync(path, new Date(), new Date(Date.now() + 14_000));
  const signal = AbortSignal.timeout(25_000);
  expect(await withLock(path, async () => "taken", { signal })).toBe("taken");
});

it("passes a lock that another host has left silent to one waiter at a time", async () => {
  const path = join(scratch(), "lock");
  writeFileSync(path, "1 another-host x");
  utimesSync(path, new Date(0), new Date(0));
  expect(await mostHolders(path)).toBe(1);
});
