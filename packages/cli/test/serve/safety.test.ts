// Who may ask, the limits, clients that leave, and the end of a server.
import { afterAll, expect, test } from "vitest";
import { fixtureModel, until, Workshop } from "../datasets/support.mjs";
import { send, startServer } from "./support.ts";

const shop = new Workshop();
afterAll(() => shop.dispose());

const SECRET = "a private prompt";
const short = { prompt: SECRET, max_tokens: 3 };
/** It takes seconds, and far longer than anything that a test does meanwhile. */
const long = { model: "any", prompt: SECRET, max_tokens: 2000, steerbeam: { minNewTokens: 2000, beams: 32 } };
const server = await startServer(shop, "t5", ["--batch", "2", "--max-queue", "1"]);
const post = (options, { url } = server) => send(`${url}/completions`, { body: short, ...options });
const underWay = (count, { gauge } = server) =>
  until(async () => (await gauge("requests_under_way")) === count, `${count} searches`);

test("on loopback, a foreign Host or Origin is refused", async () => {
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/v1$/);
  const foreign = [
    { Host: "example.com" },
    { Host: "127.0.0.1.example.com" },
    { Origin: "https://example.com" },
    { Origin: "null" },
  ];
  for (const headers of foreign) expect((await post({ headers })).status).toBe(403);
  expect((await post({ headers: { Host: "localhost:1", Origin: "http://localhost:3000" } })).status).toBe(200);
});

test("any other address needs a key, and a key is then needed for all but health", async () => {
  const refused = await shop.run(["serve", "--model", fixtureModel("t5"), "--host", "0.0.0.0", "--port", "0"]);
  expect([refused.status, refused.stderr]).toEqual([2, expect.stringContaining("STEERBEAM_API_KEY")]);

  const locked = await startServer(shop, "t5", [], { STEERBEAM_API_KEY: "open sesame" });
  const statusWith = async (Authorization) =>
    (await post({ headers: Authorization && { Authorization } }, locked)).status;
  expect(await Promise.all([undefined, "Bearer wrong", "Bearer open sesame"].map(statusWith))).toEqual([401, 401, 200]);
  const statuses = ["/health", "/metrics", "/v1/models"].map(
    async (path) => (await send(new URL(path, locked.url))).status,
  );
  expect(await Promise.all(statuses)).toEqual([200, 401, 401]);
});

test("a port that is taken is named", async () => {
  const { status, stderr } = await shop.run([
    "serve",
    "--model",
    fixtureModel("t5"),
    "--port",
    new URL(server.url).port,
  ]);
  expect([status, stderr]).toEqual([1, expect.stringContaining("EADDRINUSE")]);
});

test.each(
  [
    ['{"prompt": ', 400],
    ["[]", 400],
    ["null", 400],
    [`{"prompt": "a", "steerbeam": {"schema": ${'{"not":'.repeat(50_000)}true${"}".repeat(50_000)}}}`, 400],
    [JSON.stringify({ prompt: "a".repeat(2 ** 20) }), 413],
  ].map((each) => each.reverse()),
)("bad body %# gets %d, in OpenAI's form", async (status, body) => {
  const reply = await post({ body });
  expect([reply.status, Object.keys(reply.json().error)]).toEqual([status, ["message", "type", "param", "code"]]);
});

test("a full queue gives 429, and clients that leave free their places", async () => {
  const leaving = new AbortController();
  const calls = [false, true, false].map((stream) =>
    server.client.completions.create({ ...long, stream }, { signal: leaving.signal }).catch(() => {}),
  );
  await underWay(3);
  expect(await post()).toMatchObject({ status: 429, headers: { "retry-after": "1" } });
  const generated = await server.gauge('tokens_total{kind="generated"}');
  leaving.abort();
  await Promise.all(calls);
  await underWay(0);
  expect(await server.gauge('tokens_total{kind="generated"}')).toBe(generated);
  expect((await post()).status).toBe(200);
});

test("a client that stops reading keeps no place", async () => {
  const body = JSON.stringify({ ...long, stream: true, logprobs: 20, steerbeam: { minNewTokens: 2000 } });
  const unread = await Promise.all([1, 2, 3].map(() => fetch(`${server.url}/completions`, { method: "POST", body })));
  await underWay(0);
  expect((await post()).status).toBe(200);
  for (const response of unread) expect(await response.text()).toMatch(/data: \[DONE\]\n\n$/);
});

test("SIGTERM finishes what is running, and the log holds no prompt", async () => {
  await post({ body: { ...short, steerbeam: { require: [SECRET], forbid: [SECRET] } } });
  await send(`${server.url}/${encodeURIComponent(SECRET)}`);
  const running = server.client.completions.create({
    ...long,
    max_tokens: 400,
    steerbeam: { minNewTokens: 400, beams: 8 },
  });
  const reply = running.then((each) => each);
  await underWay(1);
  const { status, stderr } = await server.run.kill("SIGTERM");
  expect([(await reply).usage.completion_tokens, status]).toEqual([400, 0]);
  expect(stderr).toContain("/v1/completions 400");
  expect(stderr).not.toContain("private");
});
