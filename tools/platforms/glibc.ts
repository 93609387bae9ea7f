// Whether a Linux binary loads on the oldest system that we promise.
import { execFileSync } from "node:child_process";
import { GLIBC } from "./targets.ts";

/** The newest symbol versions of Debian 10 and RHEL 8. The C++ library is linked in, so none of its are allowed. */
const NEWEST: Readonly<Record<string, string>> = { GLIBC, GCC: "7.0.0" };
const LIBRARIES = /^(libc|libm|libdl|libpthread|libgcc_s|ld-linux[-\w]*)\.so\.\d$/;

function isOldEnough(symbolVersion: string): boolean {
  const [, family = "", version = ""] = /^(\w+)_([\d.]+)$/.exec(symbolVersion) ?? [];
  const newest = NEWEST[family];
  return newest !== undefined && version.localeCompare(newest, "en", { numeric: true }) <= 0;
}

/** The libraries, folders and symbol versions that such a system lacks, from the output of `readelf -d -V`. */
export function unmetNeeds(listing: string): string[] {
  const all = (pattern: RegExp) => [...listing.matchAll(pattern)].map(([, name]) => name!);
  return [
    ...all(/\(NEEDED\).*\[(.+)\]/g).filter((library) => !LIBRARIES.test(library)),
    ...all(/\(R(?:UN)?PATH\).*\[(.+)\]/g),
    ...all(/Name: (\S+) +Flags/g).filter((version) => !isOldEnough(version)),
  ];
}

export function checkGlibc(file: string): void {
  const env = { ...process.env, LC_ALL: "C" };
  const unmet = unmetNeeds(execFileSync("readelf", ["-W", "-d", "-V", file], { encoding: "utf8", env }));
  if (unmet.length > 0) throw new Error(`${file} would not load on glibc ${GLIBC}. It needs ${unmet.join(", ")}.`);
}
