import { createRequire } from "node:module";
import { SteerbeamError } from "./errors.js";

function load(): unknown {
  try {
    // Through `dist`, so that the path holds from the sources too.
    return createRequire(import.meta.url)("../dist/steerbeam.node");
  } catch (cause) {
    const reason = (cause as Error).message.split("\n")[0];
    throw new SteerbeamError(
      "ADDON_NOT_LOADED",
      `The native addon did not load on ${process.platform}-${process.arch}: ${reason}. ` +
        "In a clone, run `npm run build`. A packed tarball fits only the platform that built it.",
      { cause },
    );
  }
}

/** The addon's exports. Each module of this package declares the types of the part that it wraps. */
export const addon = load();
