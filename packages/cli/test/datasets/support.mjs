// The real command and a real Redis, as processes that can be killed. The data sets' benchmark uses them too.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../../dist/index.js", import.meta.url));

export const fixtureModel = (name) =>
  fileURLToPath(new URL(`../../../decoding/test/fixtures/models/${name}`, import.meta.url));

export const hasRedis = spawnSync("redis-server", ["--version"]).status === 0;

/** Numbers in [0, 1) from a seed. */
export function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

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
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

const WORDS = "the ferry left port at noon and people on deck watched town grow small rain fell boats".split(" ");

/** Rows that differ, of which every seventh requires a phrase. */
export function madeUpRows(count) {
  const random = randomFrom(1);
  const word = () => WORDS[Math.floor(random() * WORDS.length)];
  return Array.from({ length: count }, (_, index) => ({
    id: `r${index + 1}`,
    source: `${Array.from({ length: 3 + (index % 9) }, word).join(" ")} ${index}.`,
    ...(index % 7 === 3 && { require: ["boat"] }),
  }));
}

export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

/** A scratch folder, and the processes that were started in it. */
export class Workshop {
  folder = mkdtempSync(join(tmpdir(), "steerbeam-datasets-"));
  #children = [];

  path = (name) => join(this.folder, name);
  read = (name) => (existsSync(this.path(name)) ? readFileSync(this.path(name), "utf8") : "");
  write = (name, content) => writeFileSync(this.path(name), content);

  /** `shell` is a line of bash in which "$@" is the command. The result gathers its output as it comes. */
  start(args, { input = "", env, shell } = {}) {
    const command = [process.execPath, CLI, ...args];
    const [program, ...rest] = shell ? ["bash", "-c", shell, "-", ...command] : command;
    const run = this.#spawn(program, rest, { STEERBEAM_CACHE: this.path("cache"), HF_HUB_OFFLINE: "1", ...env });
    run.child.stdin.on("error", () => {}).end(input);
    return run;
  }

  run = (args, options) => this.start(args, options).ended;

  async worker(url, args, options) {
    const worker = this.start(["worker", "--queue", url, "--threads", "1", ...args], options);
    await until(() => worker.stderr.includes("Serving") || worker.child.exitCode !== null, "a worker");
    if (worker.child.exitCode !== null) throw new Error(worker.stderr);
    return worker;
  }

  /** On a free port of the loopback. With `persistent`, it keeps an append-only file. */
  async redis({ password, persistent = false } = {}) {
    const port = String(await freePort());
    const args = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", mkdtempSync(this.path("redis-"))];
    if (persistent) args.push("--appendonly", "yes");
    if (password) args.push("--requirepass", password);
    const env = { ...process.env, ...(password && { REDISCLI_AUTH: password }) };
    const redis = {
      url: `redis://${password ? `:${encodeURIComponent(password)}@` : ""}127.0.0.1:${port}`,
      ask: (...words) => execFileSync("redis-cli", ["-p", port, ...words], { env, encoding: "utf8" }).trim(),
      keys: (pattern) => redis.ask("keys", pattern).split("\n").filter(Boolean),
      start: async () => {
        redis.server = this.#spawn("redis-server", args);
        await until(() => redis.server.stdout.includes("Ready to accept"), "Redis");
      },
    };
    await redis.start();
    return redis;
  }

  async killAll() {
    await Promise.all(this.#children.splice(0).map((run) => run.kill()));
  }

  async dispose() {
    await this.killAll();
    rmSync(this.folder, { recursive: true });
  }

  #spawn(program, args, env) {
    const child = spawn(program, args, { cwd: this.folder, env: { ...process.env, ...env } });
    const run = { child, stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        run[name] += text;
      });
    }
    run.ended = once(child, "close").then(([status, signal]) => ({
      status: signal ?? status,
      stdout: run.stdout,
      stderr: run.stderr,
    }));
    run.kill = (signal = "SIGKILL") => {
      child.kill(signal);
      return run.ended;
    };
    this.#children.push(run);
    return run;
  }
}
