// Finds and loads the addon. Every entry imports this module before any other that needs a file of its own.
import { existsSync } from "node:fs";
import * as modules from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { SteerbeamError } from "./errors.js";
import { PLATFORM } from "./platform.js";

/** `createRequire`, under a name that bundlers do not follow. They fail on a binary, before the error below can help. */
export const requireFrom: (url: string) => NodeJS.Require = Reflect.get(modules, "createRequire");

declare const __webpack_require__: unknown;
declare const __turbopack_context__: unknown;

const FILE = "steerbeam.node";

/** Some bundlers give a module the bundle's address or none. Others keep its own, which holds only until a deploy. */
function refuseBundle(): void {
  const isWrapped = typeof __webpack_require__ !== "undefined" || typeof __turbopack_context__ !== "undefined";
  if (!isWrapped && /\/(dist\/addon\.js|src\/addon\.ts)($|\?)/.test(import.meta.url)) return;
  throw new SteerbeamError(
    "ADDON_NOT_LOADED",
    [
      "Steerbeam was copied into a bundle, where it cannot find its native addon. Add this to the bundler's settings:",
      '  esbuild: external: ["steerbeam"]',
      '  webpack: externals: [/^steerbeam($|\\/)/], externalsType: "node-commonjs"',
      '  Next.js: serverExternalPackages: ["steerbeam"]',
      'If you installed the metrics alone, write "@steerbeam/metrics" for "steerbeam".',
    ].join("\n"),
  );
}

/** A clone builds the addon, a tarball carries it, and a registry has a package for each platform. */
function find(): string {
  const home = dirname(dirname(fileURLToPath(import.meta.url)));
  const own = ["dist", PLATFORM].map((folder) => join(home, folder, FILE)).find(existsSync);
  try {
    return own ?? requireFrom(import.meta.url).resolve(`@steerbeam/${PLATFORM}/${FILE}`);
  } catch (cause) {
    throw new SteerbeamError(
      "ADDON_NOT_LOADED",
      `This copy of Steerbeam has no native addon for ${PLATFORM}. Install it on this system, with optional ` +
        `dependencies such as @steerbeam/${PLATFORM}. A packed tarball fits only the platform that built it. ` +
        "In a clone, run `npm run build`.",
      { cause },
    );
  }
}

function load(path: string): unknown {
  try {
    return requireFrom(import.meta.url)(path);
  } catch (cause) {
    const reason = (cause as Error).message.split("\n")[0];
    throw new SteerbeamError(
      "ADDON_NOT_LOADED",
      `The native addon did not load on ${PLATFORM}: ${reason}. ` +
        "Install Steerbeam again, or build it on this system: in a clone, run `npm run build`.",
      { cause },
    );
  }
}

refuseBundle();
const path = find();

/** ONNX Runtime is installed in it too. */
export const addonFolder = dirname(path);

/** The addon's exports. Each module of this package declares the types of the part that it wraps. */
export const addon = load(path);
