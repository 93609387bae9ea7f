import { parse } from "node:path";
import { buildSync } from "esbuild";
import { inRoot } from "./paths.ts";

/**
 * Bundles a script into one JavaScript file, and returns its path. It is for a process that is measured or instrumented,
 * to which tsx would add a thread, memory and start-up time. The file lies two folders deep, as paths.ts expects.
 */
export function compile(script: string, format: "esm" | "cjs" = "esm"): string {
  const { dir, name } = parse(script);
  const outfile = inRoot(`build/scripts/${dir.replaceAll("/", "-")}-${name}.${format === "esm" ? "mjs" : "cjs"}`);
  buildSync({ entryPoints: [inRoot(script)], outfile, format, bundle: true, platform: "node", packages: "external" });
  return outfile;
}
