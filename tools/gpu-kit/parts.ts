// A kit is some bundles, each an archive that is cut into parts. run.sh joins them.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inRoot } from "../support/paths.ts";

export const PART_BYTES = 50 * 2 ** 20;
const PART_NAME = /^[a-z]+\.tar\.gz\.\d+$/;

/** `bundles` has each one's arguments for GNU tar. The same files give the same parts, whenever they are packed. */
export function writeKit(
  folder: string,
  bundles: Readonly<Record<string, readonly string[]>>,
  partBytes = PART_BYTES,
): string[] {
  mkdirSync(folder, { recursive: true });
  const parts = () =>
    readdirSync(folder)
      .filter((name) => PART_NAME.test(name))
      .sort();
  for (const part of parts()) rmSync(join(folder, part));
  for (const [name, files] of Object.entries(bundles)) {
    const script = `set -o pipefail; to=$1 bytes=$2; shift 2
      tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner "$@" | gzip -n | split -d -a 3 -b "$bytes" - "$to"`;
    execFileSync("bash", ["-c", script, "bash", join(folder, `${name}.tar.gz.`), String(partBytes), ...files]);
  }
  const digestOf = (part: string) =>
    createHash("sha256")
      .update(readFileSync(join(folder, part)))
      .digest("hex");
  writeFileSync(
    join(folder, "SHA256SUMS"),
    parts()
      .map((part) => `${digestOf(part)}  ${part}\n`)
      .join(""),
  );
  copyFileSync(inRoot("tools/gpu-kit/run.sh"), join(folder, "run.sh"));
  return parts();
}
