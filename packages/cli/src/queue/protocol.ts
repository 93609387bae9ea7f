// What is kept in Redis: a queue of rows for each set of loaded models and files, and a heartbeat from each worker.
import type { GenerateResult } from "@steerbeam/decoding";
import type { Redis } from "ioredis";
import { z } from "zod";
import { digestOf, type Fingerprint } from "../generate/fingerprint.js";
import { flagsWhere, isForLoading } from "../generate/flags.js";

/** The prefix of every key. Its number is the version of the formats in this file. */
export const PREFIX = "steerbeam-1";

/** A worker takes rows only from the queue of what it has loaded, so no job needs to name a model. */
export const queueNameOf = (loaded: Fingerprint) => digestOf(Object.entries(loaded).sort());

const fields = z.custom<Record<string, unknown>>((value) => typeof value === "object" && value !== null);

export const taskSchema = z.object({ row: fields, flags: fields, seed: z.int().min(0) });

export type Task = z.infer<typeof taskSchema>;

export type Reply = { readonly result: GenerateResult } | { readonly error: { code: string; message: string } };

/** The flags that a job may carry. Both ends filter them here. The path of --input is replaced by "-". */
export function taskFlagsOf(flags: { readonly input?: unknown }): Record<string, unknown> {
  return { ...flagsWhere(flags, (spec) => !isForLoading(spec)), ...(flags.input ? { input: "-" } : {}) };
}

const heartbeatSchema = z.object({ loaded: z.record(z.string(), z.string()).readonly(), batch: z.int().min(1) });

export type Heartbeat = z.infer<typeof heartbeatSchema>;

export const HEARTBEAT_TTL_MS = 8000;

const WORKERS = `${PREFIX}:workers`;
const heartbeatKey = (worker: string) => `${WORKERS}:${worker}`;

export async function sendHeartbeat(redis: Redis, worker: string, heartbeat: Heartbeat): Promise<void> {
  await redis.set(heartbeatKey(worker), JSON.stringify(heartbeat), "PX", HEARTBEAT_TTL_MS);
  await redis.sadd(WORKERS, worker);
}

export async function removeHeartbeat(redis: Redis, worker: string): Promise<void> {
  await Promise.all([redis.del(heartbeatKey(worker)), redis.srem(WORKERS, worker)]);
}

/** The heartbeats of the workers that are alive. */
export async function readHeartbeats(redis: Redis): Promise<Heartbeat[]> {
  const workers = await redis.smembers(WORKERS);
  const texts = workers.length === 0 ? [] : await redis.mget(workers.map(heartbeatKey));
  const gone = workers.filter((_, index) => texts[index] === null);
  if (gone.length > 0) await redis.srem(WORKERS, gone);
  // A worker sends a heartbeat before its flags are checked, so it may be invalid.
  return texts.flatMap((text) => heartbeatSchema.safeParse(JSON.parse(text ?? "null")).data ?? []);
}
