import { SteerbeamError } from "@steerbeam/metrics";
import { Redis, type RedisOptions } from "ioredis";
import { inform, warn } from "../messages.js";

const CONNECT_MS = 5000;
const LONGEST_RETRY_MS = 2000;

/** `name` is the only form in which a queue is ever printed. */
export function parseQueueUrl(text: string): { name: string; options: RedisOptions } {
  try {
    const { protocol, hostname, port, pathname, username, password, search, hash } = new URL(text);
    // A password with a bare / or # in it would be misread as a host and a path.
    if (/^rediss?:$/.test(protocol) && hostname && /^\/?\d*$/.test(pathname) && !search && !hash) {
      const host = hostname.replace(/^\[|\]$/g, "");
      const options = {
        host,
        port: Number(port || 6379),
        db: Number(pathname.slice(1)),
        username: decodeURIComponent(username) || undefined,
        password: decodeURIComponent(password) || process.env.STEERBEAM_QUEUE_PASSWORD || undefined,
        tls: protocol === "rediss:" ? { servername: /^[\d.]+$|:/.test(host) ? undefined : host } : undefined,
      };
      return { name: `${hostname}:${options.port}`, options };
    }
  } catch {}
  const message =
    "--queue must be a URL such as redis://host:6379, or rediss://host:6379/0 for TLS and a database. " +
    "Percent-encode a password in it, or set STEERBEAM_QUEUE_PASSWORD.";
  throw new SteerbeamError("INVALID_OPTION", message);
}

/** A Redis that answered once. If it is lost later, commands wait for it however long that takes. */
export class Connection {
  private constructor(
    readonly name: string,
    readonly redis: Redis,
  ) {}

  static async open(url: string): Promise<Connection> {
    const { name, options } = parseQueueUrl(url);
    let state: "new" | "up" | "lost" = "new";
    let failure: unknown;
    const redis = new Redis({
      ...options,
      lazyConnect: true,
      connectTimeout: CONNECT_MS,
      keepAlive: 10_000,
      maxRetriesPerRequest: null,
      retryStrategy: (attempt) => (state === "new" ? null : Math.min(100 * attempt, LONGEST_RETRY_MS)),
    });
    const connection = new Connection(name, redis);
    redis.on("error", (error) => {
      failure ??= error;
    });
    // Something that is not Redis may take the connection and never answer.
    const timer = setTimeout(() => {
      failure ??= new Error(`no answer in ${(2 * CONNECT_MS) / 1000} s`);
      redis.disconnect();
    }, 2 * CONNECT_MS);
    await redis
      .connect()
      .then(() => redis.select(options.db!))
      .then(() => redis.ping())
      .catch((error) => {
        if (redis.status !== "end") redis.disconnect();
        throw connection.error(failure ?? error, "Check that it is running, and the URL and its password.");
      })
      .finally(() => clearTimeout(timer));
    state = "up";
    redis.on("reconnecting", () => {
      if (state === "up") warn(`Lost Redis at ${name}. Waiting for it to come back.`);
      state = "lost";
    });
    redis.on("ready", () => {
      if (state === "lost") inform(`Redis at ${name} is back.`);
      state = "up";
    });
    return connection;
  }

  /** Has no `cause`: the client's errors hold the command that failed, which may be the one with the password. */
  error(cause: unknown, advice: string): SteerbeamError {
    const { message, code } = cause as NodeJS.ErrnoException;
    const { password } = this.redis.options;
    const reason = message || code || "no reason given";
    // A server that does not know a command quotes its arguments.
    const safe = password ? reason.replaceAll(password, "***") : reason;
    return new SteerbeamError("QUEUE_FAILED", `Cannot use Redis at ${this.name} (${safe.trim()}). ${advice}`);
  }
}
