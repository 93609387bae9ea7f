// Failures in the form that OpenAI's clients read.
import { SteerbeamError } from "@steerbeam/metrics";
import type { ContentfulStatusCode } from "hono/utils/http-status";

export class ApiError extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: string,
    message: string,
    readonly param: string | null = null,
  ) {
    super(message);
  }

  get body() {
    const { status, message, param, code } = this;
    const type = status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
    return { error: { message, type, param, code } };
  }
}

export function refuseField(param: string, problem: string, code = "invalid_value"): never {
  throw new ApiError(400, code, `"${param}" ${problem}`, param);
}

/** The library's other errors are all about the request. */
const OF_THE_SERVER = ["OUT_OF_MEMORY", "RUNTIME_FAILED", "INVALID_STEP", "DISPOSED"];

/** The library's options, by the fields that set them. */
const FIELDS = new Map(
  Object.entries({ maxNewTokens: "max_tokens", best: "n", topP: "top_p", tokenLogProbs: "logprobs" }),
);

/** `rename` gets the library's message. */
export function asApiError(error: unknown, rename = (message: string) => message): ApiError {
  if (error instanceof ApiError) return error;
  if (!(error instanceof SteerbeamError)) return new ApiError(500, "internal_error", "The server failed.");
  if (OF_THE_SERVER.includes(error.code)) return new ApiError(500, error.code, rename(error.message));
  const message = rename(error.message).replace(/`(\w+)`/g, (found, name: string) => FIELDS.get(name) ?? found);
  // Clients shorten a conversation when they see this code.
  return new ApiError(400, error.code === "SOURCE_TOO_LONG" ? "context_length_exceeded" : error.code, message);
}
