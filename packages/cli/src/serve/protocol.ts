// The fields of OpenAI's two requests.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { ApiError, refuseField } from "./errors.js";
import { LIMITS } from "./limits.js";

const count = (least: number, most: number) => z.int().min(least).max(most).optional();
const between = (least: number, most: number) => z.number().min(least).max(most).optional();
const object = z.record(z.string(), z.unknown());

const part = z.object({ type: z.literal("text", "only text is supported"), text: z.string() });
const content = z.union([z.string(), z.array(part).transform((parts) => parts.map(({ text }) => text).join("\n"))], {
  error: "expected a string, or a list of text parts",
});
const none = (what: string) => z.array(z.unknown()).max(0, `${what} are not supported`).nullish();
const message = z.object({
  role: z
    .enum(["system", "developer", "user", "assistant"])
    .transform((role) => (role === "developer" ? "system" : role)),
  tool_calls: none("tool calls"),
  function_call: z.null("function calls are not supported").optional(),
  content: content.nullish().transform((text) => text ?? ""),
});

const COMMON = {
  model: z.string().optional(),
  max_tokens: count(1, LIMITS.tokens),
  n: count(1, LIMITS.outputs),
  temperature: between(0, 2),
  top_p: between(0, 1),
  frequency_penalty: between(-2, 2),
  presence_penalty: between(-2, 2),
  logit_bias: z.record(z.string().regex(/^\d+$/), z.number().min(-100).max(100)).optional(),
  seed: z.number().refine(Number.isInteger, "expected a whole number").optional(),
  stop: z.union([z.string(), z.array(z.string())]).optional(),
  response_format: z
    .discriminatedUnion("type", [
      z.strictObject({ type: z.enum(["text", "json_object"]) }),
      z.object({ type: z.literal("json_schema"), json_schema: z.object({ schema: object.optional() }) }),
    ])
    .optional(),
  stream: z.boolean().optional(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).optional(),
  steerbeam: object.optional(),
};

export const CHAT = z.strictObject({
  ...COMMON,
  messages: z.array(message).min(1),
  max_completion_tokens: COMMON.max_tokens,
  chat_template_kwargs: object.optional(),
  logprobs: z.boolean().optional(),
  top_logprobs: count(0, 20),
});

export const COMPLETION = z.strictObject({
  ...COMMON,
  prompt: z.union([z.string(), z.array(z.string()).min(1)], "expected a string or a list of strings, not token ids"),
  logprobs: count(0, 20),
});

export type CommonBody = Pick<z.infer<typeof CHAT>, keyof typeof COMMON>;

/** These cannot change a reply. */
const IGNORED = new Set(
  "user metadata store service_tier safety_identifier prompt_cache_key prompt_cache_options prompt_cache_retention prediction parallel_tool_calls".split(
    " ",
  ),
);

/** These are not supported, but some clients always send them, with a value that asks for nothing. */
const IDLE = new Map<string, readonly unknown[]>(
  Object.entries({
    tools: [[]],
    functions: [[]],
    tool_choice: ["none", "auto"],
    function_call: ["none", "auto"],
    modalities: [["text"]],
    reasoning_effort: ["none"],
    echo: [false],
    best_of: [1],
    suffix: [""],
  }),
);

const isShallow = (value: unknown, depth = 0): boolean =>
  typeof value !== "object" ||
  (depth < LIMITS.depth && Object.values(value ?? {}).every((each) => isShallow(each, depth + 1)));

/** A null counts as unset. */
export function parseBody<Body>(form: z.ZodType<Body>, json: unknown): Body {
  if (!object.safeParse(json).success) throw new ApiError(400, "invalid_json", "The body must be a JSON object.");
  if (!isShallow(json)) throw new ApiError(400, "invalid_json", `The body may nest at most ${LIMITS.depth} levels.`);
  const isIdle = (name: string, value: unknown) => IDLE.get(name)?.some((each) => isDeepStrictEqual(each, value));
  const given = Object.entries(json as object).filter(
    ([name, value]) => value !== null && !IGNORED.has(name) && !isIdle(name, value),
  );
  const parsed = form.safeParse(Object.fromEntries(given));
  if (parsed.success) return parsed.data;
  const { issues } = parsed.error;
  const [unknown] = issues.flatMap((issue) => (issue.code === "unrecognized_keys" ? issue.keys : []));
  if (unknown !== undefined) {
    const hint = IDLE.has(unknown) ? "" : ` Steerbeam's own options go under "steerbeam".`;
    refuseField(unknown, `is not supported. Remove it.${hint}`, "unsupported_parameter");
  }
  const { path, message: problem } = issues[0]!;
  return refuseField(z.core.toDotPath(path), `is not valid: ${problem}.`);
}
