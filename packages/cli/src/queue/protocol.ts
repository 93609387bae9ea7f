// What is kept in Redis: a queue of rows for each set of loaded models and files, and a notice from each worker.
import type { GenerateResult } from "@steerbeam/decoding";
import type { Redis } from "ioredis";
import { z } from "zod";
import { digestOf, type Fingerprint } from "../generate/fingerprint.js";
import { generationOptions, isForLoading } from "../generate/flag-kinds.js";

/** Starts every key, and names the version of all that is in this file. */
export const PREFIX = "steerbeam-1";

/** A worker takes rows only from the queue of what it has loaded, so no job needs to name a model. */
export const queueNameOf = (loaded: Fingerprint) => digestOf(Object.entries(loaded).sort());

const fields = z.custom<Record<string, unknown>>((value) => typeof value === "object" && value !== null);

export const taskSchema = z.object({ row: fields, flags: fields, seed: z.int().min(0) });

export type Task = z.infer<typeof taskSchema>;

export type Reply = { readonly result: GenerateResult } | { readonly error: { code: string; message: string } };

const RUN_FLAGS = generationOptions()
  .filter((option) => !isForLoading(option))
  .map((option) => option.attributeName());

/** The flags that a job may carry. Both ends pass them through this. Of --input there stays only that it was given. */
export function taskFlagsOf(flags: object): Record<string, unknown> {
  const given: Record<string, unknown> = { ...flags };
  given.input &&= "-";
  return Object.fromEntries(RUN_FLAGS.flatMap((name) => (given[name] === undefined ? [] : [[name, given[name]]])));
}

const noticeSchema = z.object({ loaded: z.record(z.string(), z.string()).readonly(), batch: z.int().min(1) });

export type Notice = z.infer<typeof noticeSchema>;

export const NOTICE_LIFE_MS = 8000;

const WORKERS = `${PREFIX}:workers`;
const noticeKey = (worker: string) => `${WORKERS}:${worker}`;

export async function postNotice(redis: Redis, worker: string, notice: Notice): Promise<void> {
  await redis.set(noticeKey(worker), JSON.stringify(notice), "PX", NOTICE_LIFE_MS);
  await redis.sadd(WORKERS, worker);
}

export async function removeNotice(redis: Redis, worker: string): Promise<void> {
  await Promise.all([redis.del(noticeKey(worker)), redis.srem(WORKERS, worker)]);
}

/** The notices of the workers that are alive. */
export async function readNotices(redis: Redis): Promise<Notice[]> {
  const workers = await redis.smembers(WORKERS);
  const texts = workers.length === 0 ? [] : await redis.mget(workers.map(noticeKey));
  const gone = workers.filter((_, index) => texts[index] === null);
  if (gone.length > 0) await redis.srem(WORKERS, gone);
  // A worker posts before its flags are checked.
  return texts.flatMap((text) => noticeSchema.safeParse(JSON.parse(text ?? "null")).data ?? []);
}
