import { existsSync, readFileSync } from "node:fs";

/** The rows of a JSON Lines file, from `skip` on. */
export function readRows(path, count = Infinity, skip = 0) {
  if (!existsSync(path)) {
    console.error(`${path} does not exist.`);
    process.exit(2);
  }
  const lines = readFileSync(path, "utf8").split("\n").filter(Boolean);
  return lines.slice(skip, skip + count).map((line) => JSON.parse(line));
}
