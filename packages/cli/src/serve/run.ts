// A run of `serve`, from its flags to its last reply.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { loadGenerator } from "@steerbeam/decoding";
import { SteerbeamError } from "@steerbeam/metrics";
import { refuseUsage } from "../exit.js";
import type { GenerationFlags } from "../generate/flags.js";
import { Job } from "../generate/job.js";
import { inform } from "../messages.js";
import { isLoopback } from "./access.js";
import { createApp } from "./app.js";
import { Metrics } from "./metrics.js";
import { Searches } from "./searches.js";

export interface ServeFlags extends GenerationFlags {
  readonly host: string;
  readonly port: number;
  readonly maxQueue: number;
}

const BATCH = 32;
/** For a client to send its request, and at the end for those that have yet to read a finished reply. */
const PATIENCE_MS = { request: 30_000, last: 5000 };
/** Longer than that of the usual load balancers, which would otherwise reuse a connection as it closes. */
const KEEP_ALIVE_MS = 65_000;
const MOST_CONNECTIONS = 4096;
const SIGNALS = ["SIGINT", "SIGTERM"] as const;

function cannotListen(where: string, cause: NodeJS.ErrnoException): never {
  throw new SteerbeamError("CANNOT_LISTEN", `Cannot listen on ${where} (${cause.code}). Change --host or --port.`, {
    cause,
  });
}

/** After the first, a signal has its usual effect again. */
function firstSignal(): Promise<void> {
  return new Promise((resolve) => {
    const heard = () => {
      for (const signal of SIGNALS) process.off(signal, heard);
      resolve();
    };
    for (const signal of SIGNALS) process.on(signal, heard);
  });
}

async function drain(server: Server, searches: Searches): Promise<void> {
  const closed = once(server.close(), "close");
  await searches.close();
  const idle = setInterval(() => server.closeIdleConnections(), 20);
  const patience = setTimeout(() => server.closeAllConnections(), PATIENCE_MS.last);
  await closed;
  clearInterval(idle);
  clearTimeout(patience);
}

export async function serve({ host, port, maxQueue, ...given }: ServeFlags): Promise<void> {
  if (!Number.isInteger(port) || port < 0 || port > 65535)
    refuseUsage("--port must be a whole number from 0 to 65535.");
  if (!Number.isInteger(maxQueue) || maxQueue < 0) refuseUsage("--max-queue must be a whole number, 0 or more.");
  if (host === "") refuseUsage("--host is empty. Give an address, such as 127.0.0.1.");
  const { address, family } = await lookup(host).catch((cause) => cannotListen(host, cause));
  const [onLoopback, key] = [isLoopback(address), process.env.STEERBEAM_API_KEY?.trim()];
  if (!onLoopback && !key)
    refuseUsage(`Other machines could reach ${host}. Set a key in STEERBEAM_API_KEY, or leave out --host.`);

  const flags = { ...given, batch: given.batch ?? BATCH };
  const metrics = new Metrics();
  const job = await Job.load(flags, (name, options) =>
    loadGenerator(name, { ...options, onProfile: metrics.onProfile }),
  );
  try {
    const searches = new Searches(job, flags.batch + maxQueue, metrics);
    const app = createApp({ flags, searches, metrics, onLoopback, key });
    const timeouts = {
      requestTimeout: PATIENCE_MS.request,
      keepAliveTimeout: KEEP_ALIVE_MS,
      connectionsCheckingInterval: 1000,
    };
    const server = createServer(timeouts, getRequestListener(app.fetch, { overrideGlobalObjects: false }));
    server.maxConnections = MOST_CONNECTIONS;
    await once(server.listen(port, address), "listening").catch((cause) => cannotListen(`${host}:${port}`, cause));
    const stopped = firstSignal();
    console.log(`http://${family === 6 ? `[${address}]` : address}:${(server.address() as AddressInfo).port}/v1`);
    await stopped;
    inform("Finishing the requests that are under way. A second signal stops at once.");
    await drain(server, searches);
  } finally {
    await job.dispose();
  }
}
