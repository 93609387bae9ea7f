// npm run bench:datasets -- [kills] [outages] [scale] [--rows 10000,100000]
// The long checks behind docs/datasets.md, on a tiny checkpoint. They start a redis-server of their own.
import { parseArgs } from "node:util";
import { hasRedis, Workshop } from "../../packages/cli/test/datasets/support.mjs";
import { describeMachine } from "../support/machine.mjs";
import { kills, outages } from "./faults.mjs";
import { scale } from "./scale.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rows: { type: "string", default: "10000,100000" } },
});
const sizes = values.rows.split(",").map(Number);
const CHECKS = { kills, outages, scale: (shop) => scale(shop, sizes) };
const names = positionals.length > 0 ? positionals : Object.keys(CHECKS);

function refuse(message) {
  console.error(message);
  process.exit(2);
}

if (!names.every((name) => Object.hasOwn(CHECKS, name))) refuse(`The checks are ${Object.keys(CHECKS).join(", ")}.`);
if (sizes.length < 2 || !sizes.every((size) => size > 0)) refuse("--rows takes two or more sizes, as in 1000,10000.");
if (!hasRedis && names.some((name) => name !== "kills")) refuse("Install redis-server first.");

console.log(describeMachine());
for (const name of names) {
  const shop = new Workshop();
  try {
    console.log(`\n${await CHECKS[name](shop)}`);
  } finally {
    await shop.dispose();
  }
}
