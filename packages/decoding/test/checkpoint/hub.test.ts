import { once } from "node:events";
import * as fs from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { resolveCheckpoint } from "../../src/checkpoint/index.js";
import { etagOf, filesOf, listen, startHub } from "./mock-hub.js";
import { built, failure, fixture, readAll, runNode, scratch } from "./support.js";

const REPO = "tiny/gpt2";
const FILES = filesOf("models/gpt2");
const WEIGHTS = FILES["model.safetensors"];
const PICKLES = filesOf("pickles");
const HALF = WEIGHTS.length >> 1;
const ETAG = etagOf("model.safetensors", WEIGHTS);

async function hubWithModel(files = FILES) {
  const hub = await startHub();
  const commit = hub.publish(REPO, files);
  const cached = (...path) => join(hub.home, "hub/models--tiny--gpt2", ...path);
  return Object.assign(hub, {
    commit,
    cached,
    snapshot: (file) => cached("snapshots", commit, file),
    downloads: () => hub.requests.filter(({ server }) => server === "store"),
    /** Takes the store's place for its next `times` requests. */
    spoil(answer, times = 1) {
      let left = times;
      hub.intercept = ({ server }, response) => server === "store" && left-- > 0 && (answer(response) ?? true);
    },
  });
}

function hubWithPickle(file) {
  const { "model.safetensors": _, ...rest } = FILES;
  return hubWithModel({ ...rest, "pytorch_model.bin": PICKLES[file] });
}

const sendHalf = (response, then = () => {}) =>
  void response.writeHead(200, { "content-length": WEIGHTS.length }).write(WEIGHTS.subarray(0, HALF), then);

async function load(options = {}) {
  const checkpoint = await resolveCheckpoint(REPO, options);
  await checkpoint.loadTokenizer();
  await (await checkpoint.openWeights()).close();
  return checkpoint;
}

const loadElsewhere = () =>
  runNode(`import { resolveCheckpoint } from "${built("index")}";
    await (await (await resolveCheckpoint("${REPO}")).openWeights()).close();`);
const expectWhole = (hub) => expect(fs.readFileSync(hub.snapshot("model.safetensors")).equals(WEIGHTS)).toBe(true);
const halfArrives = (hub) =>
  vi.waitFor(() => expect(fs.statSync(hub.cached("blobs", `${ETAG}.steerbeam.incomplete`)).size).toBe(HALF), 60_000);

describe("the cache", () => {
  it("has huggingface_hub's layout, and then serves the model with no request", async () => {
    const hub = await hubWithModel();
    const events = [];
    const { fingerprint } = await load({ onProgress: (event) => events.push(event) });
    expect(fs.readFileSync(hub.cached("refs/main"), "utf8")).toBe(hub.commit);
    expect(fs.readlinkSync(hub.snapshot("model.safetensors"))).toBe(`../../blobs/${ETAG}`);
    expectWhole(hub);
    const total = WEIGHTS.length;
    expect(events.at(-1)).toEqual({ stage: "download", name: "model.safetensors", done: total, total });

    hub.requests.length = 0;
    expect((await load()).fingerprint).toBe(fingerprint);
    expect(hub.requests).toEqual([]);
  });

  it("gets weights only when they are opened, and other files when they are read", async () => {
    const hub = await hubWithModel({ ...FILES, "1_Pooling/config.json": Buffer.from('{"mean":true}') });
    vi.stubEnv("HF_HUB_CACHE", join(hub.home, "elsewhere"));
    const checkpoint = await resolveCheckpoint(REPO);
    expect(await checkpoint.readJson("1_Pooling/config.json")).toEqual({ mean: true });
    expect(await checkpoint.readJson("modules.json")).toBeUndefined();
    expect(hub.downloads()).toEqual([]);
    expect(fs.readdirSync(hub.home)).toEqual(["elsewhere"]);
  });

  it("serves what another client fetched while the hub never answers", async () => {
    const hub = await hubWithModel();
    await load();
    fs.rmSync(hub.cached(".no_exist"), { recursive: true });
    vi.stubEnv("HF_HUB_ETAG_TIMEOUT", "1500000000");
    hub.requests.length = 0;
    hub.intercept = () => true;
    await load();
    expect(hub.requests.length).toBeLessThanOrEqual(1);
    expect(fs.existsSync(hub.cached(".no_exist"))).toBe(false);
  });

  it("does not take a failing hub's word that a new model lacks a file", async () => {
    const hub = await hubWithModel();
    hub.intercept = ({ url }, response) => url.endsWith("generation_config.json") && response.writeHead(400).end();
    await expect(load()).rejects.toMatchObject(failure("HUB_UNREACHABLE", /status 400/));
  });

  it("is all that HF_HUB_OFFLINE allows", async () => {
    const hub = await hubWithModel();
    vi.stubEnv("HF_HUB_OFFLINE", "1");
    await expect(load()).rejects.toMatchObject(failure("MODEL_NOT_FOUND", /unset HF_HUB_OFFLINE/));
    expect(hub.requests).toEqual([]);
    vi.stubEnv("HF_HUB_OFFLINE", "0");
    await load();
    vi.stubEnv("HF_HUB_OFFLINE", "true");
    await load();
    fs.rmSync(hub.snapshot("model.safetensors"));
    await expect(load()).rejects.toMatchObject(failure("MISSING_FILE", /model\.safetensors.*HF_HUB_OFFLINE/));
  });

  it.each(["model.safetensors", "config.json", "merges.txt"])("repairs a cut-off %s, or names it", async (file) => {
    const { "tokenizer.json": _, ...rest } = FILES;
    const files = { ...rest, ...filesOf("tokenizers/gpt2-merges") };
    const hub = await hubWithModel(files);
    await load();
    fs.truncateSync(hub.snapshot(file), files[file].length - 9);
    vi.stubEnv("HF_HUB_OFFLINE", "1");
    await expect(load()).rejects.toMatchObject(failure("DAMAGED_FILE", file));
    vi.stubEnv("HF_HUB_OFFLINE", "");
    await load();
    expect(fs.readFileSync(hub.snapshot(file)).equals(files[file])).toBe(true);
  });

  it.each(["zip.bin", "legacy.bin"])(
    "serves a pickle (%s) with no request, and repairs a cut-off one",
    async (file) => {
      const hub = await hubWithPickle(file);
      await load();
      hub.requests.length = 0;
      await load();
      expect(hub.requests).toEqual([]);
      fs.truncateSync(hub.snapshot("pytorch_model.bin"), PICKLES[file].length - 1);
      await load();
      expect(fs.readFileSync(hub.snapshot("pytorch_model.bin")).equals(PICKLES[file])).toBe(true);
    },
  );

  it("does not fetch a refused pickle again", async () => {
    const hub = await hubWithPickle("module.bin");
    for (const _ of [1, 2]) await expect(load()).rejects.toMatchObject({ code: "PICKLE_ONLY" });
    expect(hub.downloads()).toHaveLength(1);
  });

  it("trusts a file that Python keeps in its store for all models, under its Xet hash", async () => {
    const { "tokenizer.json": _, ...rest } = FILES;
    const files = { ...rest, ...filesOf("tokenizers/gpt2-merges") };
    const hub = await hubWithModel(files);
    await load();
    const [blob, shared] = [fs.realpathSync(hub.snapshot("merges.txt")), hub.cached("../blobs/ab", "ab".repeat(32))];
    fs.mkdirSync(join(shared, ".."), { recursive: true });
    fs.renameSync(blob, shared);
    fs.symlinkSync(shared, blob);
    vi.stubEnv("HF_HUB_OFFLINE", "1");
    await load();
    vi.stubEnv("HF_HUB_OFFLINE", "");
    fs.rmSync(hub.snapshot("merges.txt"));
    await load();
    expect(fs.realpathSync(hub.snapshot("merges.txt"))).toBe(fs.realpathSync(shared));
  });

  it("holds a bare 404 against the server that gave it, and not against the commit", async () => {
    const hub = await hubWithModel();
    hub.intercept = ({ url }, response) => url.endsWith("generation_config.json") && response.writeHead(404).end();
    expect((await load()).generationConfig).toBeUndefined();
    const marks = fs.readdirSync(hub.cached(".no_exist", hub.commit));
    expect(marks).toContain("adapter_config.json");
    expect(marks).not.toContain("generation_config.json");
    hub.requests.length = 0;
    await load();
    expect(hub.requests).toEqual([]);
  });

  it("is found through variables within HF_HOME", async () => {
    const hub = await hubWithModel();
    vi.stubEnv("VOLUME", hub.home);
    vi.stubEnv("HF_HOME", "$VOLUME/models");
    await resolveCheckpoint(REPO);
    expect(fs.readdirSync(join(hub.home, "models"))).toEqual(["hub"]);
  });

  it("keeps a config that was edited in place", async () => {
    const hub = await hubWithModel();
    const before = await load();
    fs.writeFileSync(hub.snapshot("config.json"), JSON.stringify({ ...before.config, n_positions: 9 }));
    const after = await load();
    expect(after.config.n_positions).toBe(9);
    expect(after.fingerprint).not.toBe(before.fingerprint);
  });

  it("says when it cannot be written", async () => {
    const hub = await hubWithModel();
    fs.writeFileSync(join(hub.home, "hub"), "");
    await expect(load()).rejects.toMatchObject(failure("CACHE_UNWRITABLE", /HF_HUB_CACHE/));
  });
});

describe("revisions", () => {
  it("are pinned by commit or ref, and share their files", async () => {
    const hub = await hubWithModel();
    const config = Buffer.from('{"model_type":"gpt2","note":"later"}');
    const later = hub.publish(REPO, { ...FILES, "config.json": config }, "refs/pr/1");
    const [first, second] = [await load({ revision: hub.commit }), await load({ revision: "refs/pr/1" })];
    expect([first.config.note, second.config.note]).toEqual([undefined, "later"]);
    expect((await load({ revision: later })).fingerprint).toBe(second.fingerprint);
    expect(fs.readdirSync(hub.cached("refs"))).toEqual(["refs"]);
    expect(hub.downloads()).toHaveLength(1);
  });

  it("are refused when unknown or malformed", async () => {
    await hubWithModel();
    await expect(load({ revision: "v9" })).rejects.toMatchObject(failure("MODEL_NOT_FOUND", /no revision "v9"/));
    await expect(load({ revision: "../x" })).rejects.toMatchObject(failure("INVALID_OPTION", /not a revision/));
  });
});

describe("requests", () => {
  it.each(["variable", "file"])("carry the token from its %s to the hub and to no other host", async (place) => {
    const hub = await hubWithModel();
    fs.writeFileSync(join(hub.home, "token"), "from-\r\nfile\n");
    if (place === "variable") vi.stubEnv("HF_TOKEN", "from-variable");
    await load();
    const seen = new Set(hub.requests.map(({ server, headers }) => `${server}: ${headers.authorization}`));
    expect(seen).toEqual(new Set([`hub: Bearer from-${place}`, "store: undefined"]));
  });

  const EXPIRED = { "x-error-message": 'User Access Token "laptop" is expired' };

  it("go on without an expired token, with one warning", async () => {
    const hub = await hubWithModel();
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    vi.stubEnv("HF_TOKEN", "hf_old");
    hub.intercept = ({ headers }, response) => headers.authorization && response.writeHead(401, EXPIRED).end();
    await load();
    expect(hub.requests.filter(({ headers }) => headers.authorization)).toHaveLength(1);
    fs.rmSync(hub.snapshot("model.safetensors"));
    await load();
    expectWhole(hub);
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/does not accept your token.*HF_TOKEN/)]]);
    expect(warn.mock.calls[0][0]).not.toContain("hf_old");
  });

  it.each([401, 404])("blame an expired token where the model gives %i without it", async (status) => {
    const hub = await hubWithModel();
    vi.stubEnv("HF_TOKEN", "hf_older");
    hub.intercept = ({ headers }, response) =>
      (headers.authorization ? response.writeHead(401, EXPIRED) : response.writeHead(status)).end();
    await expect(load()).rejects.toMatchObject(failure("INVALID_OPTION", /does not accept your token/));
  });

  it.each([
    ["HTTP_PROXY", "http://"],
    ["http_proxy", ""],
    ["ALL_PROXY", ""],
  ])("go through %s=%sHOST, except to the hosts in NO_PROXY", async (variable, scheme) => {
    const hub = await hubWithModel();
    const proxy = await listen((_, response) => response.writeHead(405).end());
    const tunnels = new Set();
    proxy.server.on("connect", ({ url }, client) => {
      tunnels.add(url);
      const upstream = connect(Number(url.split(":")[1]), "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
      for (const socket of [client, upstream]) socket.on("error", () => {});
      client.pipe(upstream).pipe(client);
    });
    vi.stubEnv(variable, proxy.url.replace("http://", scheme));
    vi.stubEnv("NO_PROXY", new URL(hub.storeUrl).host);
    await load();
    expect([...tunnels]).toEqual([new URL(hub.url).host]);
  });

  it.each([
    ["HTTPS_PROXY", "ALL_PROXY"],
    ["all_proxy", "HTTP_PROXY"],
  ])("to an HTTPS hub go through %s with no scheme, and not %s", async (chosen, other) => {
    const hub = await hubWithModel();
    const proxy = await listen(() => {});
    vi.stubEnv("HF_ENDPOINT", hub.url.replace("http:", "https:"));
    vi.stubEnv(chosen, `me:secret@${new URL(proxy.url).host}`);
    vi.stubEnv(other, hub.storeUrl);
    const controller = new AbortController();
    const loading = load({ signal: controller.signal });
    const [{ url, headers }, socket] = await once(proxy.server, "connect");
    expect([url, headers["proxy-authorization"]]).toEqual([new URL(hub.url).host, `Basic ${btoa("me:secret")}`]);
    controller.abort(new Error("enough"));
    socket.destroy();
    await expect(loading).rejects.toThrow("enough");
  });

  it("name a proxy's variable that cannot be used, and not its password", async () => {
    await hubWithModel();
    vi.stubEnv("ALL_PROXY", "socks4://me:secret@127.0.0.1:1");
    await expect(load()).rejects.toMatchObject(failure("INVALID_OPTION", /^ALL_PROXY is not(?!.*secret)/));
  });

  it("ignore such a variable where another one serves the scheme in use", async () => {
    await hubWithModel();
    vi.stubEnv("ALL_PROXY", "socks4://127.0.0.1:1");
    vi.stubEnv("http_proxy", "127.0.0.1:1");
    vi.stubEnv("no_proxy", "127.0.0.1");
    await expect(load()).resolves.toBeDefined();
  });

  it("outlast a server error and a short rate limit", async () => {
    const hub = await hubWithModel();
    const statuses = [503, 429];
    hub.intercept = (_, response) =>
      statuses.length && response.writeHead(statuses.shift(), { "retry-after": 0 }).end();
    await load();
    expectWhole(hub);
  });

  it("do not wait out a rate limit's window that still has requests left", async () => {
    const hub = await hubWithModel();
    hub.spoil(
      (response) => void response.writeHead(429, { ratelimit: '"resolvers";r=7;t=240', "retry-after": 0 }).end(),
    );
    await load();
    expectWhole(hub);
  });

  it("ask the store for no details, even of a file whose size the hub leaves out", async () => {
    const hub = await hubWithModel();
    const details = { "x-repo-commit": hub.commit, "x-linked-etag": ETAG, "content-length": 0 };
    hub.intercept = ({ method, url }, response) =>
      method === "HEAD" &&
      url.endsWith(`${hub.commit}/model.safetensors`) &&
      response.writeHead(302, { ...details, location: `${hub.storeUrl}/blobs/${ETAG}/signed` }).end();
    await load();
    expect(hub.downloads().map(({ method }) => method)).toEqual(["GET"]);
    expectWhole(hub);
  });

  it("blame a store that refuses, and not the model's name", async () => {
    const hub = await hubWithModel();
    hub.spoil((response) => void response.writeHead(403).end(), Infinity);
    const error = failure("HUB_UNREACHABLE", `${new URL(hub.storeUrl).host}, which holds model.safetensors.*403`);
    await expect(load()).rejects.toMatchObject(error);
  });

  it.each([
    [401, { "x-error-code": "GatedRepo" }, failure("MODEL_GATED", /gated.*tiny\/gpt2.*HF_TOKEN/)],
    [401, {}, failure("MODEL_NOT_FOUND", /no folder "tiny\/gpt2".*spelling.*HF_TOKEN/)],
    [404, {}, failure("MODEL_NOT_FOUND", /no such model/)],
    [429, { ratelimit: '"resolvers";r=0;t=240' }, failure("HUB_UNREACHABLE", /rate.*241 s/)],
    [503, { "retry-after": 90 }, failure("HUB_UNREACHABLE", /status 503.*90 s/)],
    [
      401,
      { "x-error-message": "Invalid credentials in Authorization header" },
      failure("INVALID_OPTION", /your token/),
    ],
    [403, { "x-error-message": "Access to this resource is disabled." }, failure("MODEL_GATED", /is disabled/)],
    [200, {}, failure("HUB_UNREACHABLE", /not answer like a model hub/)],
    [200, { "x-repo-commit": "a".repeat(40), etag: "../x" }, failure("HUB_UNREACHABLE", /not answer like/)],
  ])("explain status %i with %j, and leave nothing behind", async (status, headers, error) => {
    const hub = await hubWithModel();
    hub.intercept = (_, response) => response.writeHead(status, headers).end();
    await expect(load()).rejects.toMatchObject(error);
    expect(fs.readdirSync(hub.home)).toEqual([]);
  });

  it("explain a hub that drops every connection", async () => {
    const hub = await hubWithModel();
    hub.intercept = (_, response) => response.destroy();
    await expect(load()).rejects.toMatchObject(failure("HUB_UNREACHABLE", /Check the network/));
  });

  it("leave no socket to keep the process alive when aborted before the connection is made", async () => {
    await startHub();
    const server = createServer().listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    // The server never answers the TLS handshake.
    vi.stubEnv("HF_ENDPOINT", `https://127.0.0.1:${server.address().port}`);
    const controller = new AbortController();
    const loading = load({ signal: controller.signal });
    const [socket] = await once(server, "connection");
    socket.on("error", () => {}).resume();
    controller.abort(new Error("enough"));
    await expect(loading).rejects.toThrow("enough");
    // Left alone, undici would close it after ten seconds.
    await expect.poll(() => socket.closed, { timeout: 8000 }).toBe(true);
  });

  it("fetch no pickle where there are safetensors", async () => {
    const hub = await hubWithModel({ ...FILES, "pytorch_model.bin": PICKLES["zip.bin"] });
    await load();
    expect(hub.requests.filter(({ url }) => url.includes(".bin"))).toEqual([]);
  });

  it("fetch every shard", async () => {
    await hubWithModel(filesOf("forms/sharded"));
    const whole = await readAll(await resolveCheckpoint(fixture("models/llama")));
    expect(await readAll(await resolveCheckpoint(REPO))).toEqual(whole);
  });
});

describe("a download", () => {
  it("resumes after the connection breaks", async () => {
    const hub = await hubWithModel();
    hub.spoil((response) => sendHalf(response, () => halfArrives(hub).then(() => response.destroy())));
    await load();
    expect(hub.downloads().map(({ headers }) => headers.range)).toEqual([undefined, `bytes=${HALF}-`]);
    expectWhole(hub);
  });

  it("starts again where the server cannot resume", async () => {
    const hub = await hubWithModel();
    await resolveCheckpoint(REPO);
    fs.writeFileSync(hub.cached("blobs", `${ETAG}.steerbeam.incomplete`), WEIGHTS.subarray(0, HALF));
    hub.spoil((response) => void response.end(WEIGHTS));
    await load();
    expect(hub.downloads()).toHaveLength(1);
    expectWhole(hub);
  });

  it("is not kept with a wrong checksum", async () => {
    const hub = await hubWithModel();
    hub.spoil((response) => void response.end(Buffer.from(WEIGHTS).fill(0, HALF)), 5);
    await expect(load()).rejects.toMatchObject(failure("HUB_UNREACHABLE", /checksum/));
    expect(fs.existsSync(hub.snapshot("model.safetensors"))).toBe(false);
    await load();
    expectWhole(hub);
  });

  it("stops on an abort, with the signal's reason", async () => {
    const hub = await hubWithModel();
    hub.spoil(sendHalf);
    const controller = new AbortController();
    const loading = load({ signal: controller.signal });
    await halfArrives(hub);
    controller.abort(new Error("enough"));
    await expect(loading).rejects.toThrow("enough");
    await load();
    expectWhole(hub);
  });

  it("is resumed after its process was killed", async () => {
    const hub = await hubWithModel();
    hub.spoil(sendHalf);
    const { child, exit } = loadElsewhere();
    await halfArrives(hub);
    child.kill("SIGKILL");
    await exit;
    await load();
    expect(hub.downloads().at(-1).headers.range).toBe(`bytes=${HALF}-`);
    expectWhole(hub);
  });

  it("happens once when two processes want the same new model", async () => {
    const hub = await hubWithModel();
    const lookUps = () => hub.requests.filter(({ method, url }) => method === "HEAD" && url.endsWith(".safetensors"));
    const bothWantIt = () => vi.waitFor(() => expect(lookUps()).toHaveLength(2), 60_000);
    hub.spoil((response) => void bothWantIt().then(() => response.end(WEIGHTS)));
    expect(await Promise.all([loadElsewhere().exit, loadElsewhere().exit])).toEqual([0, 0]);
    expect(hub.downloads()).toHaveLength(1);
    expectWhole(hub);
  });
});

it("resolves an adapter and its base, at the base's pinned revision", async () => {
  const hub = await startHub();
  hub.publish("tiny/t5", filesOf("models/gpt2"));
  hub.publish("tiny/t5", filesOf("models/t5"), "v1");
  const files = filesOf("forms/lora-t5");
  const config = { ...JSON.parse(files["adapter_config.json"]), revision: "v1" };
  hub.publish("tiny/tuned", { ...files, "adapter_config.json": Buffer.from(JSON.stringify(config)) });
  const folder = scratch("forms/lora-t5");
  const local = { ...config, base_model_name_or_path: fixture("models/t5"), revision: null };
  fs.writeFileSync(join(folder, "adapter_config.json"), JSON.stringify(local));
  expect(await readAll(await resolveCheckpoint("tiny/tuned"))).toEqual(await readAll(await resolveCheckpoint(folder)));
});
