import { basename, isAbsolute } from "node:path";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { matchedRoutes } from "hono/route";
import type { GenerationFlags } from "../generate/flags.js";
import { inform } from "../messages.js";
import { localOnly, needsKey } from "./access.js";
import { askedOfChat, askedOfCompletion, completionRoute } from "./completions.js";
import { ApiError, asApiError } from "./errors.js";
import { LIMITS } from "./limits.js";
import type { Metrics } from "./metrics.js";
import type { Searches } from "./searches.js";

export interface Serving {
  readonly flags: GenerationFlags;
  readonly searches: Searches;
  readonly metrics: Metrics;
  readonly onLoopback: boolean;
  readonly key: string | undefined;
}

/** nginx's status for a client that has left. */
const LEFT = 499;

const routeOf = (context: Context): string =>
  matchedRoutes(context).find(({ method }) => method !== "ALL")?.path ?? "other";

function refuseBody(): never {
  throw new ApiError(413, "body_too_large", `A body may have at most ${LIMITS.bodyBytes} bytes. Send less.`);
}

const counting = bodyLimit({
  maxSize: LIMITS.bodyBytes,
  onError(context) {
    context.header("Connection", "close");
    return refuseBody();
  },
});

/** A body that is refused untouched can be skipped, so that its connection serves the next request. */
const limited: MiddlewareHandler = (context, next) =>
  Number(context.req.header("content-length")) > LIMITS.bodyBytes ? refuseBody() : counting(context, next);

export function createApp({ flags, searches, metrics, onLoopback, key }: Serving): Hono {
  // Clients have no need to know where a folder lies.
  const id = isAbsolute(flags.model) || /^[.~]/.test(flags.model) ? basename(flags.model) : flags.model;
  const model = { id, object: "model", created: Math.floor(Date.now() / 1000), owned_by: "steerbeam" };
  const app = new Hono();

  // A line of the log has nothing that a client wrote: no path, and no message that might quote a prompt.
  app.use(async (context, next) => {
    const started = performance.now();
    await next();
    const [route, { status }] = [routeOf(context), context.res];
    metrics.requests.inc({ route, status });
    if (["/health", "/metrics"].includes(context.req.path)) return;
    const cause = status >= 500 && context.error ? ` ${context.error.name} ${asApiError(context.error).code}` : "";
    inform(`${route} ${status} ${Math.round(performance.now() - started)} ms${cause}`);
  });
  if (onLoopback) app.use(localOnly);
  app.get("/health", (context) =>
    searches.closing ? context.json({ status: "closing" }, 503) : context.json({ status: "ok" }),
  );
  if (key) app.use(needsKey(key));

  app.post("/v1/chat/completions", limited, completionRoute(askedOfChat, searches, flags, id));
  app.post("/v1/completions", limited, completionRoute(askedOfCompletion, searches, flags, id));
  app.get("/v1/models", (context) => context.json({ object: "list", data: [model] }));
  app.get("/v1/models/:id{.+}", (context) => {
    if (context.req.param("id") === id) return context.json(model);
    throw new ApiError(404, "model_not_found", `This server has only ${id}.`, "model");
  });
  app.get("/metrics", async (context) =>
    context.text(await metrics.text(), 200, { "Content-Type": metrics.registry.contentType }),
  );

  app.notFound((context) => {
    const routes = "POST /v1/chat/completions and /v1/completions, and GET /v1/models, /health and /metrics";
    return context.json(
      new ApiError(404, "unknown_url", `There is no such route. This server has ${routes}.`).body,
      404,
    );
  });
  app.onError((error, context) => {
    if (context.req.raw.signal.aborted) return new Response(null, { status: LEFT });
    const { body, status } = asApiError(error, (message) => message.replaceAll(flags.model, id));
    return context.json(body, status, status === 429 ? { "Retry-After": "1" } : {});
  });
  return app;
}
