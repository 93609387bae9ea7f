// Makes a platform's optional package from an addon that was built for it, here or elsewhere.
//
//   node tools/platform-package.mjs --platform linux-arm64 --addon FILE --out DIR
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { copyBinaries, LIBRARIES } from "./staging/binaries.mjs";
import { copyManifest, refuse, refuseUsed, root } from "./staging/files.mjs";

const { platform, addon, out } = parseArgs({
  options: { platform: { type: "string" }, addon: { type: "string" }, out: { type: "string" } },
}).values;
if (!platform || !addon || !out)
  refuse("Usage: node tools/platform-package.mjs --platform NAME --addon FILE --out DIR");
if (!Object.hasOwn(LIBRARIES, platform)) refuse(`"${platform}" is not one of ${Object.keys(LIBRARIES).join(", ")}.`);
if (!existsSync(addon)) refuse(`There is no file ${addon}. Build the addon first.`);
refuseUsed(out);

const [system = "", cpu] = platform.split("-");
copyManifest(root, out, ["name", "version", "description", "license", "engines"], {
  name: `@steerbeam/${platform}`,
  description: `Steerbeam's binaries for ${platform}. Install steerbeam, which chooses this package.`,
  os: [system.replace("musl", "")],
  cpu: [cpu],
  libc: { linux: ["glibc"], linuxmusl: ["musl"] }[system],
  // Yarn would otherwise be free to leave it in a zip file, from which no library loads.
  preferUnplugged: true,
});
copyBinaries(platform, addon, out);
cpSync(join(root, "LICENSE"), join(out, "LICENSE"));
