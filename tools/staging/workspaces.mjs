// Copies built workspaces into one package. They then import each other by path, so an installer has nothing to resolve.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { ADDON } from "./binaries.mjs";
import { copyManifest, manifestOf, workspace } from "./files.mjs";

/** A static or a dynamic import of a workspace, as the compiler writes them: its name, and its entry if it has one. */
const IMPORT = /(?<=\b(?:from |import |import\(\s*)")@steerbeam\/([\w-]+)(\/[\w-]+)?(?=")/g;

/**
 * Points the imports of every file under `folder` at the copies in `homes`.
 * @param {string} folder
 * @param {Record<string, string>} homes
 */
function link(folder, homes) {
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    if (!/\.(js|d\.ts)$/.test(name)) continue;
    const file = join(folder, name);
    const linked = readFileSync(file, "utf8").replace(IMPORT, (specifier, imported, entry = "") => {
      const [home, target] = [homes[imported], manifestOf(workspace(imported)).exports[`.${entry}`]];
      if (!home || !target) throw new Error(`${file} imports ${specifier}, which is not staged with it.`);
      return `./${relative(dirname(file), join(home, target.default)).replaceAll(sep, "/")}`.replace(
        /^\.\/(?=\.\.)/,
        "",
      );
    });
    writeFileSync(file, linked);
  }
}

/**
 * Copies each workspace's code, with no binary, to the folder that `homes` gives for its name.
 * @param {Record<string, string>} homes
 */
export function copyWorkspaces(homes) {
  for (const [name, home] of Object.entries(homes)) {
    const code = join(home, "dist");
    cpSync(join(workspace(name), "dist"), code, { recursive: true, filter: (path) => !path.endsWith(ADDON) });
    // The code reads its version from here.
    copyManifest(workspace(name), home, ["version", "type"]);
    link(code, homes);
  }
}
