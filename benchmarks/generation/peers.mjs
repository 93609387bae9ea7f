// One workload on several engines, which take turns input by input so that a drifting machine favours nobody.
import { startEngine } from "./engines.mjs";

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Gives each engine with its `replies`, one for each call. No new call starts after `minutes`. */
export async function timeEngines(engines, workload, items, settings) {
  const servers = [];
  for (const engine of engines.filter(({ sideBySide }) => !sideBySide || workload.batch > 1)) {
    servers.push({ ...(await startEngine(engine, workload, settings)), replies: [] });
  }
  const sources = items.map(({ source }) => source);
  for (const server of servers) await server.ask([sources.at(-1).slice(0, 200)]);
  const perCall = workload.perCall ?? 1;
  const deadline = performance.now() + 60_000 * settings.minutes;
  for (let at = 0; at < sources.length && (at === 0 || performance.now() < deadline); at += perCall) {
    console.error(`${workload.name}: input ${at + 1} of ${sources.length}`);
    for (const server of servers) server.replies.push(await server.ask(sources.slice(at, at + perCall)));
  }
  await Promise.all(servers.map((server) => server.stop()));
  return servers;
}

export const textsOf = ({ replies }) => replies.flatMap((reply) => reply.texts);
const secondsOf = ({ replies }) => sum(replies.map((reply) => reply.seconds));

/** Speed and quality are against the first engine's. */
export function rowsOf(servers, { quality }, items) {
  const [first] = servers;
  const scored = (server) => textsOf(server).map((candidate, i) => ({ candidate, references: [items[i].reference] }));
  const signed = (points) => `${points > 0 ? "+" : ""}${points.toFixed(1)}`;
  const rows = servers.map(async (server) => {
    const texts = textsOf(server);
    const ratios = server.replies.map(({ seconds }, call) => first.replies[call].seconds / seconds);
    const range = `${Math.min(...ratios).toFixed(1)} to ${Math.max(...ratios).toFixed(1)}`;
    const { score, low, high } = await quality.compare(scored(server), scored(first));
    return {
      engine: [server.engine, server.loaded.version, server.precision, server.sideBySide && "(a batch a thread)"]
        .filter(Boolean)
        .join(" "),
      "ms an input": ((1000 * secondsOf(server)) / texts.length).toFixed(0),
      "speed (range)": server === first ? "1×" : `${(secondsOf(first) / secondsOf(server)).toFixed(2)}× (${range})`,
      tokens: (sum(server.replies.map((reply) => reply.tokens)) / texts.length).toFixed(1),
      [quality.name]: score.toFixed(2),
      "change, 95%": low === 0 && high === 0 ? "" : `${signed(low)} to ${signed(high)}`,
      "peak MB": (server.replies.at(-1).peakBytes / 1e6).toFixed(0),
      "load s": server.loaded.seconds.toFixed(1),
    };
  });
  return Promise.all(rows);
}
