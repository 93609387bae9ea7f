// npm run bench:datasets -- [kills] [outages] [scale] [--rows 10000,100000]
// The long checks behind docs/datasets.md, on a tiny checkpoint. They start a redis-server of their own.
import { parseArgs } from "node:util";
import { hasRedis, Workshop } from "../../packages/cli/test/datasets/support.mjs";
import { numberFlag, oneOf, usageError, withDefault } from "../../tools/support/flags.ts";
import { describeMachine } from "../../tools/support/machine.ts";
import { kills, outages } from "./faults.ts";
import { scale } from "./scale.ts";

const NAMES = ["kills", "outages", "scale"] as const;

const { values, positionals } = parseArgs({ allowPositionals: true, options: { rows: withDefault("10000,100000") } });
const sizes = values.rows.split(",").map((size) => numberFlag("rows", size));
const names = positionals.length > 0 ? positionals.map((name) => oneOf(name, NAMES)) : NAMES;
if (sizes.length < 2) usageError("--rows takes two or more sizes, as in 1000,10000.");
if (!hasRedis && names.some((name) => name !== "kills")) usageError("Install redis-server first.");

const CHECKS = { kills, outages, scale: (shop: Workshop) => scale(shop, sizes) };

console.log(describeMachine());
for (const name of names) {
  const shop = new Workshop();
  try {
    console.log(`\n${await CHECKS[name](shop)}`);
  } finally {
    await shop.dispose();
  }
}
