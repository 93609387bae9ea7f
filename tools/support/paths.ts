import { fileURLToPath } from "node:url";

/** A path from the repository's root. */
export const inRoot = (path = ""): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The `steerbeam` command, as users get it. */
export const CLI = inRoot("dist/cli.js");

export const fixture = (path: string): string => inRoot(`packages/decoding/test/fixtures/${path}`);

/** A test checkpoint, with seeded random weights. */
export const tinyModel = (name: string): string => fixture(`models/${name}`);
