import { request } from "node:http";
import OpenAI from "openai";
import { fixtureModel, until } from "../datasets/support.mjs";

/** A real server on a free port of the loopback. */
export async function startServer(shop, model, flags = [], env = {}) {
  const run = shop.start(["serve", "--model", fixtureModel(model), "--port", "0", "--threads", "1", ...flags], { env });
  await until(() => run.stdout.includes("\n") || run.child.exitCode !== null, "the server");
  if (run.child.exitCode !== null) throw new Error(run.stderr);
  const url = run.stdout.trim();
  const client = new OpenAI({ baseURL: url, apiKey: env.STEERBEAM_API_KEY ?? "none", maxRetries: 0 });
  const gauge = async (name) => {
    const text = await (await fetch(new URL("/metrics", url))).text();
    return Number(
      text
        .split("\n")
        .find((line) => line.startsWith(`steerbeam_${name} `))
        ?.split(" ")
        .at(-1) ?? 0,
    );
  };
  return { run, url, client, gauge };
}

/** Unlike fetch, it may set any header. */
export function send(url, { body, headers, method = body === undefined ? "GET" : "POST" } = {}) {
  return new Promise((resolve, reject) => {
    const asking = request(url, { method, headers }, async (response) => {
      const text = (await response.setEncoding("utf8").toArray()).join("");
      resolve({ status: response.statusCode, headers: response.headers, text, json: () => JSON.parse(text) });
    });
    asking.on("error", reject).end(typeof body === "object" ? JSON.stringify(body) : body);
  });
}
