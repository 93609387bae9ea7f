import { readFileSync } from "node:fs";

/** Node's own report tells too, but takes tens of milliseconds to make. */
function usesMusl(): boolean {
  try {
    return process.platform === "linux" && readFileSync("/proc/self/maps", "latin1").includes("/ld-musl-");
  } catch {
    return false;
  }
}

/** Which binaries this process can load, such as `darwin-arm64`. Alpine's are `linuxmusl-x64` or `linuxmusl-arm64`. */
export const PLATFORM = `${usesMusl() ? "linuxmusl" : process.platform}-${process.arch}`;
