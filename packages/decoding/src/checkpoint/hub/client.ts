import { setMaxListeners } from "node:events";
import { SteerbeamError } from "@steerbeam/core-native";
import type { buildConnector, Dispatcher } from "undici";
import { proxySettings } from "../proxy.js";
import { messageOf, pause } from "../system.js";
import { isCommit } from "./cache.js";
import type { HubSettings } from "./settings.js";

export interface RemoteFile {
  readonly name: string;
  readonly commit: string;
  /** Safe as a file name. On the hub itself it is a checksum of the content. */
  readonly etag: string;
  readonly size: number | undefined;
}

/** The hub says that a revision has no such file. A bare 404, as from a mirror or a proxy, holds only for that server. */
export interface Absence {
  readonly absent: "everywhere" | "here";
}

/** A failure that is worth a retry. */
export class TransientError extends Error {
  constructor(
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

type Response = Dispatcher.ResponseData & { readonly url: URL };

const MAX_REDIRECTS = 10;
const RETRY_DELAYS_MS = [250, 1000, 2000];
/** The hub counts requests in windows of five minutes; a wait near that long is better left to the user. */
const LONGEST_WAIT_MS = 60_000;
const TOKEN_FIX = 'Set HF_TOKEN to a valid one, or run "hf auth login" again.';

/** One command may load several models, and a warning for each would say nothing new. */
const tokensWarnedOf = new Set<string>();

/** Makes the requests for one model. It needs only the `resolve` route, which every mirror serves. */
export class HubClient {
  #connections: { readonly agent: Dispatcher; readonly sockets: AbortController } | undefined;
  /** Dropped once the hub has refused it and answered without it. */
  #token: string | undefined;

  constructor(
    private readonly repo: string,
    private readonly settings: HubSettings,
  ) {
    this.#token = settings.token;
  }

  /** Makes one attempt. */
  async lookUp(revision: string, name: string, signal?: AbortSignal): Promise<RemoteFile | Absence> {
    const hops = await this.#ask("HEAD", this.#url(revision, name), {}, signal);
    const last = hops.at(-1)!;
    const first = (field: string) => hops.map((hop) => header(hop, field)).find((value) => value !== undefined);
    const code = header(last, "x-error-code");
    if (code === "EntryNotFound") return { absent: "everywhere" };
    if (last.statusCode === 404 && code === undefined) return { absent: "here" };
    if (last.statusCode >= 400) throw this.#refusal(last, revision);

    const commit = isCommit(revision) ? revision : (first("x-repo-commit") ?? "");
    const etag = (first("x-linked-etag") ?? header(last, "etag") ?? "").replace(/^W\/|"/g, "");
    if (!isCommit(commit) || !/^\w[\w.-]{0,127}$/.test(etag)) {
      throw new SteerbeamError(
        "HUB_UNREACHABLE",
        `${this.origin} does not answer like a model hub: it gave no commit and ETag for ${name}. ` +
          "Check HF_ENDPOINT and any proxy.",
      );
    }
    const size = Number(first("x-linked-size") ?? (last.statusCode < 300 ? header(last, "content-length") : undefined));
    return { name, commit, etag, size: Number.isSafeInteger(size) ? size : undefined };
  }

  /** Makes one attempt. The content starts at byte `start`, which is `from`, or 0 if the server cannot resume. */
  async fetch(file: RemoteFile, from: number, signal?: AbortSignal) {
    const headers: Record<string, string> = from > 0 ? { range: `bytes=${from}-` } : {};
    const response = (await this.#ask("GET", this.#url(file.commit, file.name), headers, signal)).at(-1)!;
    if (response.statusCode === 200 || response.statusCode === 206) {
      return { start: response.statusCode === 206 ? from : 0, chunks: chunksOf(response) };
    }
    await response.body.dump();
    // The model is there, so this is the store's doing or a firewall's. Another try gets a newly signed address.
    if (response.url.origin !== this.origin && [401, 403, 404].includes(response.statusCode)) {
      throw new TransientError(
        `${response.url.host}, which holds ${file.name}, answered with status ${response.statusCode}`,
      );
    }
    throw this.#refusal(response, file.commit);
  }

  /** Repeats `attempt` after transient failures. While `progress` grows, failures are not counted. */
  async retry<T>(attempt: () => Promise<T>, signal?: AbortSignal, progress = () => 0): Promise<T> {
    for (let failures = 0, furthest = 0; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        signal?.throwIfAborted();
        if (!(error instanceof TransientError)) throw error;
        if (progress() > furthest) [failures, furthest] = [0, progress()];
        const delay = Math.max(RETRY_DELAYS_MS[failures] ?? Number.POSITIVE_INFINITY, error.retryAfterMs ?? 0);
        if (delay > LONGEST_WAIT_MS) throw this.#unreachable(error);
        await pause(delay, signal);
      }
    }
  }

  notFound(revision: string): SteerbeamError {
    const model = revision === "main" ? "no such model" : `no such model at revision ${revision}`;
    return new SteerbeamError(
      "MODEL_NOT_FOUND",
      `There is no folder "${this.repo}" here, and ${this.origin} shows ${model}. Check the spelling ` +
        "(hub names look like google-t5/t5-small); for a private model, set HF_TOKEN to a token that may read it.",
    );
  }

  get origin(): string {
    return new URL(this.settings.endpoint).origin;
  }

  #url(revision: string, name: string): URL {
    const path = [revision, ...name.split("/")].map(encodeURIComponent).join("/");
    return new URL(`${this.settings.endpoint}/${this.repo}/resolve/${path}`);
  }

  /** As `#follow`, with the token. The hub refuses a bad token even for a public model, so that is asked for again. */
  async #ask(method: "HEAD" | "GET", url: URL, headers: Record<string, string>, signal?: AbortSignal) {
    const token = this.#token;
    if (token === undefined) return this.#follow(method, url, headers, signal);
    const hops = await this.#follow(method, url, { ...headers, authorization: `Bearer ${token}` }, signal);
    const refused = hops.at(-1)!;
    if (refused.statusCode !== 401 || refused.url.origin !== this.origin) return hops;
    await refused.body.dump();

    const anonymous = await this.#follow(method, url, headers, signal);
    const last = anonymous.at(-1)!;
    if (isTransient(last.statusCode)) return anonymous;
    if (last.statusCode >= 400 && !/^(Entry|Revision)NotFound$/.test(header(last, "x-error-code") ?? "")) {
      await last.body.dump();
      return hops;
    }
    this.#token = undefined;
    if (!tokensWarnedOf.has(token)) {
      tokensWarnedOf.add(token);
      process.emitWarning(
        `${this.origin} does not accept your token, so public models are fetched without it. ${TOKEN_FIX}`,
      );
    }
    return anonymous;
  }

  /** Every response on the way; only the last has a body left to read. */
  async #follow(method: "HEAD" | "GET", start: URL, headers: Record<string, string>, signal?: AbortSignal) {
    const hops: Response[] = [];
    for (let url = start; hops.length <= MAX_REDIRECTS; ) {
      const response = await this.#send(method, url, headers, signal);
      hops.push(response);
      const location = response.statusCode >= 300 && response.statusCode < 400 && header(response, "location");
      if (location || method === "HEAD") await response.body.dump();
      if (!location) return hops;
      if (!URL.canParse(location, url.href)) break;
      url = new URL(location, url);
      // The hub describes a large file as it redirects to the store, whose address may be signed for a GET alone.
      const toStore = url.origin !== response.url.origin && header(response, "x-linked-etag");
      if (method === "HEAD" && (toStore || header(response, "x-linked-size"))) return hops;
    }
    throw new TransientError("its redirects lead nowhere");
  }

  async #send(method: "HEAD" | "GET", url: URL, extra: Record<string, string>, signal?: AbortSignal) {
    const { lookupTimeoutMs, downloadTimeoutMs } = this.settings;
    const headers: Record<string, string> = { "user-agent": "steerbeam", "accept-encoding": "identity", ...extra };
    if (url.origin !== this.origin) delete headers.authorization;
    const timeout = method === "HEAD" ? lookupTimeoutMs : downloadTimeoutMs;
    // Loaded late, since a cached model never needs it. Node's own fetch ignores the proxy variables.
    const { EnvHttpProxyAgent, request } = await import("undici");
    // undici heeds a request's signal only once connected, and a dead network never connects: end the sockets too.
    const hangUp = () => {
      this.#connections?.sockets.abort();
      this.#connections = undefined;
    };
    signal?.addEventListener("abort", hangUp);
    try {
      signal?.throwIfAborted();
      if (this.#connections === undefined) {
        const sockets = new AbortController();
        setMaxListeners(0, sockets.signal);
        const connect = { signal: sockets.signal } as buildConnector.BuildOptions;
        this.#connections = {
          sockets,
          agent: new EnvHttpProxyAgent({
            ...proxySettings(this.origin),
            connect,
            proxyTls: connect,
            requestTls: connect,
          }),
        };
      }
      const timeouts = { headersTimeout: timeout, bodyTimeout: timeout };
      return {
        ...(await request(url, { method, headers, signal, ...timeouts, dispatcher: this.#connections.agent })),
        url,
      };
    } catch (error) {
      throw error instanceof SteerbeamError ? error : new TransientError(messageOf(error));
    } finally {
      signal?.removeEventListener("abort", hangUp);
    }
  }

  #refusal(response: Response, revision: string): Error {
    const [status, code] = [response.statusCode, header(response, "x-error-code")];
    if (status === 429) return new TransientError("it limits the rate of requests", waitAskedFor(response) ?? 1000);
    if (isTransient(status)) return new TransientError(`it answered with status ${status}`, waitAskedFor(response));
    const reason = header(response, "x-error-message");
    if (status === 401 && /^Invalid credentials|token.* expired/i.test(reason ?? "")) {
      const message = `${this.origin} does not accept your token, and shows no public model ${this.repo}. ${TOKEN_FIX}`;
      return new SteerbeamError("INVALID_OPTION", message);
    }
    if (code === "GatedRepo") {
      const fix = this.settings.token ? "with the account that owns your token" : "and set HF_TOKEN to your token";
      return new SteerbeamError(
        "MODEL_GATED",
        `${this.repo} is a gated model. Ask for access at ${this.origin}/${this.repo} ${fix}.`,
      );
    }
    if (code === "RevisionNotFound") {
      return new SteerbeamError(
        "MODEL_NOT_FOUND",
        `${this.repo} has no revision "${revision}". Name one of its branches, tags or commits.`,
      );
    }
    if (status === 403 && reason) {
      return new SteerbeamError(
        "MODEL_GATED",
        `${this.origin} refuses access to ${this.repo} (${reason}). Check its page, and what your token may read.`,
      );
    }
    if ([401, 403, 404].includes(status)) return this.notFound(revision);
    return new SteerbeamError(
      "HUB_UNREACHABLE",
      `${this.origin} answered a request for ${this.repo} with status ${status}. Check HF_ENDPOINT and any proxy.`,
    );
  }

  #unreachable(cause: TransientError): SteerbeamError {
    const fix =
      cause.retryAfterMs === undefined
        ? "Check the network, HTTPS_PROXY and HF_ENDPOINT, then run again: a download resumes where it stopped."
        : `Run again in ${Math.ceil(cause.retryAfterMs / 1000)} s. With HF_TOKEN set, rate limits are higher.`;
    const message = `Cannot fetch ${this.repo} from ${this.origin}: ${cause.message}. ${fix}`;
    return new SteerbeamError("HUB_UNREACHABLE", message, { cause });
  }
}

const isTransient = (status: number) => status === 408 || status === 429 || status >= 500;

function header(response: Response, name: string): string | undefined {
  const value = response.headers[name];
  return Array.isArray(value) ? value[0] : value;
}

/**
 * Every answer of the hub has `RateLimit: "resolvers";r=0;t=42`, which asks for a wait only when no request remains.
 * Its seconds are rounded, so one more is added. Otherwise `Retry-After` tells.
 */
function waitAskedFor(response: Response): number | undefined {
  const reset = header(response, "ratelimit")?.match(/\br\s*=\s*0\s*;\s*t\s*=\s*(\d+)/)?.[1];
  const seconds = reset ? Number(reset) + 1 : Number(header(response, "retry-after"));
  return seconds >= 0 ? 1000 * seconds : undefined;
}

async function* chunksOf(response: Response): AsyncGenerator<Buffer> {
  try {
    yield* response.body;
  } catch (error) {
    throw new TransientError(`the download broke off (${messageOf(error)})`);
  }
}
