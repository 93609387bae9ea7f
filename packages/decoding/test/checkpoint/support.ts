import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";

export const fixture = (path) => fileURLToPath(new URL(`../fixtures/${path}`, import.meta.url));
/** For other processes and threads, which cannot load TypeScript. */
export const built = (module) => new URL(`../../dist/checkpoint/${module}.js`, import.meta.url).href;
export const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
export const editJson = (path, changes) => writeFileSync(path, JSON.stringify({ ...readJson(path), ...changes }));
export const failure = (code, message) => ({ name: "SteerbeamError", code, message: expect.stringMatching(message) });

/** A folder that lasts as long as the test, with a copy of a fixture if one is named. */
export function scratch(copyOf = undefined) {
  const folder = mkdtempSync(join(tmpdir(), "steerbeam-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  if (copyOf) cpSync(fixture(copyOf), folder, { recursive: true });
  return folder;
}

export function runNode(script) {
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  return { child, exit: once(child, "exit").then(([code, signal]) => code ?? signal) };
}

export function safetensors(header, data = Buffer.alloc(0)) {
  const json = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, data]);
}

export async function readAll(checkpoint) {
  const weights = await checkpoint.openWeights();
  try {
    return Object.fromEntries(await Promise.all(weights.names.map(async (name) => [name, await weights.read(name)])));
  } finally {
    await weights.close();
  }
}

/** A copy of a form. An adapter's base, `tiny/NAME` as if on the hub, becomes that model's fixture. */
export function copyOfForm(name, adapterChanges = {}) {
  const folder = scratch(`forms/${name}`);
  if (name.startsWith("lora")) {
    const path = join(folder, "adapter_config.json");
    const base = fixture(readJson(path).base_model_name_or_path.replace("tiny", "models"));
    editJson(path, { base_model_name_or_path: base, ...adapterChanges });
  }
  return folder;
}
