// The installers and the bundlers under test, which are no dependencies of this repository.
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { inRoot } from "../support/paths.ts";
import { Project } from "./project.ts";

/** Installs packages, given as `name@version`, under `build/` once. Gives their `node_modules`. */
export async function fetchPrograms(...packages: string[]): Promise<string> {
  const modules = inRoot(`build/programs/${packages.join("+").replaceAll("/", "-")}/node_modules`);
  if (existsSync(modules)) return modules;
  const project = new Project();
  // These three fetch or link their binary in a script.
  project.write("package.json", JSON.stringify({ allowScripts: { node: true, bun: true, pnpm: true } }));
  await project.run("npm", "install", ...packages);
  cpSync(join(project.folder, "node_modules"), modules, { recursive: true, verbatimSymlinks: true });
  project.remove();
  return modules;
}
