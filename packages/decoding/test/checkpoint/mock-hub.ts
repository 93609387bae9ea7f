import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { fixture, scratch } from "./support.js";

const VARIABLES = /^(HF_|HUGGING_?FACE_|TRANSFORMERS_OFFLINE$|(https?|no|all)_proxy$)/i;

export const filesOf = (path) =>
  Object.fromEntries(readdirSync(fixture(path)).map((file) => [file, readFileSync(join(fixture(path), file))]));

const isLarge = (file) => /\.(safetensors|bin)$/.test(file);

export const etagOf = (file, content) =>
  isLarge(file)
    ? createHash("sha256").update(content).digest("hex")
    : createHash("sha1").update(`blob ${content.length}\0`).update(content).digest("hex");

export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(stop);
  return { server, stop, url: `http://127.0.0.1:${server.address().port}` };
}

/**
 * A hub on loopback, and an environment with an empty cache that points to it. As on the real one, a small file is a
 * redirect within the hub, and weights are a redirect to a store at another address.
 */
export async function startHub() {
  const [commits, refs, blobs] = [new Map(), new Map(), new Map()];
  const hub = {
    requests: [],
    /** Answers a request in the hub's or the store's place by returning true. */
    intercept: (_request, _response) => false,
    publish(repo, files, ref = "main") {
      const commit = createHash("sha1").update(`${repo} ${commits.size}`).digest("hex");
      commits.set(`${repo}@${commit}`, files);
      refs.set(`${repo}@${ref}`, commit);
      return commit;
    },
  };

  const logged = (server, handler) => (request, response) => {
    const entry = { server, method: request.method, url: request.url, headers: request.headers };
    hub.requests.push(entry);
    if (!hub.intercept(entry, response)) handler(request, response);
  };

  function serveBlob(request, response) {
    const etag = request.url.split("/")[2];
    const from = Number(request.headers.range?.match(/\d+/)[0] ?? 0);
    const content = blobs.get(etag).subarray(from);
    response.writeHead(from ? 206 : 200, { etag: `"${etag}"`, "content-length": content.length }).end(content);
  }

  function resolveFile(request, response) {
    const [, repo, revision, file] = request.url.match(/^\/(.+?)\/resolve\/([^/]+)\/(.+)$/).map(decodeURIComponent);
    const refuse = (status, code) => response.writeHead(status, { "x-error-code": code }).end();
    if (!refs.has(`${repo}@main`)) return refuse(401, "RepoNotFound");
    const commit = refs.get(`${repo}@${revision}`) ?? revision;
    const files = commits.get(`${repo}@${commit}`);
    if (!files) return refuse(404, "RevisionNotFound");
    response.setHeader("x-repo-commit", commit);
    if (!files[file]) return refuse(404, "EntryNotFound");
    const etag = etagOf(file, files[file]);
    blobs.set(etag, files[file]);
    response.setHeader("x-linked-etag", `"${etag}"`);
    const path = `/blobs/${etag}/${file}`;
    if (!isLarge(file)) return response.writeHead(307, { location: path, "content-length": 0 }).end();
    return response.writeHead(302, { location: store.url + path, "x-linked-size": files[file].length }).end();
  }

  const store = await listen(logged("store", serveBlob));
  const front = await listen(
    logged("hub", (request, response) =>
      (request.url.startsWith("/blobs/") ? serveBlob : resolveFile)(request, response),
    ),
  );
  const home = scratch();
  for (const name of Object.keys(process.env)) if (VARIABLES.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("HF_HOME", home);
  vi.stubEnv("HF_ENDPOINT", front.url);
  onTestFinished(() => void vi.unstubAllEnvs());
  return Object.assign(hub, { home, url: front.url, storeUrl: store.url, stop: front.stop });
}
