// The real command and a real Redis, as processes that can be killed. The data sets' benchmark uses them too.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** @typedef {{ input?: string | Buffer, env?: NodeJS.ProcessEnv, shell?: string }} StartOptions */

const CLI = fileURLToPath(new URL("../../dist/index.js", import.meta.url));

/** @param {string} name */
export const fixtureModel = (name) =>
  fileURLToPath(new URL(`../../../decoding/test/fixtures/models/${name}`, import.meta.url));

export const hasRedis = spawnSync("redis-server", ["--version"]).status === 0;

/** @param {number} seed for numbers in [0, 1) */
export function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** @type {(holds: () => unknown, what: string, ms?: number) => Promise<void>} */
export async function until(holds, what, ms = 100_000) {
  const deadline = Date.now() + ms;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
    await sleep(10);
  }
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await new Promise((resolve) => server.close(resolve));
  return port;
}

const WORDS = "the ferry left port at noon and people on deck watched town grow small rain fell boats".split(" ");

/** @param {number} count of rows that differ, of which every seventh requires a phrase */
export function madeUpRows(count) {
  const random = randomFrom(1);
  const word = () => WORDS[Math.floor(random() * WORDS.length)];
  return Array.from({ length: count }, (_, index) => ({
    id: `r${index + 1}`,
    source: `${Array.from({ length: 3 + (index % 9) }, word).join(" ")} ${index}.`,
    ...(index % 7 === 3 && { require: ["boat"] }),
  }));
}

/** @param {unknown[]} rows */
export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

/** A process, which gathers its output as it comes. */
class Run {
  stdout = "";
  stderr = "";

  /** @param {import("node:child_process").ChildProcessWithoutNullStreams} child */
  constructor(child) {
    this.child = child;
    for (const name of /** @type {const} */ (["stdout", "stderr"])) {
      child[name].setEncoding("utf8").on("data", (text) => {
        this[name] += text;
      });
    }
    /** @type {Promise<{ status: number | string, stdout: string, stderr: string }>} */
    this.ended = once(child, "close").then(([status, signal]) => ({
      status: signal ?? status,
      stdout: this.stdout,
      stderr: this.stderr,
    }));
  }

  /** @param {NodeJS.Signals} signal */
  kill(signal = "SIGKILL") {
    this.child.kill(signal);
    return this.ended;
  }
}

/** A scratch folder, and the processes that were started in it. */
export class Workshop {
  folder = mkdtempSync(join(tmpdir(), "steerbeam-datasets-"));
  /** @type {Run[]} */
  #children = [];

  /** @param {string} name */
  path = (name) => join(this.folder, name);
  /** @param {string} name */
  read = (name) => (existsSync(this.path(name)) ? readFileSync(this.path(name), "utf8") : "");
  /** @type {(name: string, content: string | Uint8Array) => void} */
  write = (name, content) => writeFileSync(this.path(name), content);

  /**
   * `shell` is a line of bash in which "$@" is the command.
   * @param {string[]} args
   * @param {StartOptions} options
   */
  start(args, { input = "", env, shell } = {}) {
    const program = shell ? "bash" : process.execPath;
    const rest = [...(shell ? ["-c", shell, "-", process.execPath] : []), CLI, ...args];
    const run = this.#spawn(program, rest, { STEERBEAM_CACHE: this.path("cache"), HF_HUB_OFFLINE: "1", ...env });
    run.child.stdin.on("error", () => {}).end(input);
    return run;
  }

  /** @type {(args: string[], options?: StartOptions) => Run["ended"]} */
  run = (args, options) => this.start(args, options).ended;

  /** @type {(url: string, args: string[], options?: StartOptions) => Promise<Run>} */
  async worker(url, args, options) {
    const worker = this.start(["worker", "--queue", url, "--threads", "1", ...args], options);
    await until(() => worker.stderr.includes("Serving") || worker.child.exitCode !== null, "a worker");
    if (worker.child.exitCode !== null) throw new Error(worker.stderr);
    return worker;
  }

  /**
   * On a free port of the loopback. With `persistent`, it keeps an append-only file.
   * @param {{ password?: string, persistent?: boolean }} options
   */
  async redis({ password, persistent = false } = {}) {
    const port = String(await freePort());
    const args = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", mkdtempSync(this.path("redis-"))];
    if (persistent) args.push("--appendonly", "yes");
    if (password) args.push("--requirepass", password);
    const env = { ...process.env, ...(password && { REDISCLI_AUTH: password }) };
    const serve = async () => {
      const server = this.#spawn("redis-server", args);
      await until(() => server.stdout.includes("Ready to accept"), "Redis");
      return server;
    };
    const redis = {
      url: `redis://${password ? `:${encodeURIComponent(password)}@` : ""}127.0.0.1:${port}`,
      /** @param {string[]} words */
      ask: (...words) => execFileSync("redis-cli", ["-p", port, ...words], { env, encoding: "utf8" }).trim(),
      /** @param {string} pattern */
      keys: (pattern) => redis.ask("keys", pattern).split("\n").filter(Boolean),
      server: await serve(),
      start: async () => {
        redis.server = await serve();
      },
    };
    return redis;
  }

  async killAll() {
    await Promise.all(this.#children.splice(0).map((run) => run.kill()));
  }

  async dispose() {
    await this.killAll();
    rmSync(this.folder, { recursive: true });
  }

  /** @type {(program: string, args: string[], env?: NodeJS.ProcessEnv) => Run} */
  #spawn(program, args, env) {
    const run = new Run(spawn(program, args, { cwd: this.folder, env: { ...process.env, ...env } }));
    this.#children.push(run);
    return run;
  }
}
