// How each installer adds a package. docs/installing.md gives the same settings for a git URL.
import { join } from "node:path";
import { fetchPrograms } from "./programs.ts";
import type { Project } from "./project.ts";

export interface Installer {
  /** Where it comes from. With none, it is the machine's own. */
  readonly packages?: readonly string[];
  readonly add: readonly string[];
  /** What turns every install script off. */
  readonly noScripts: readonly string[];
  /** What runs an installed command. */
  readonly exec: readonly string[];
  /** The project's settings that let it build a git URL, by file. */
  forGit?(url: string): Record<string, string>;
  /** It makes no `node_modules`. */
  readonly plugAndPlay?: boolean;
}

const NPM = { add: ["npm", "install"], noScripts: ["--ignore-scripts"], exec: ["npm", "exec", "--no", "--"] };
const PNPM = {
  add: ["pnpm", "add"],
  noScripts: ["--ignore-scripts"],
  exec: ["pnpm", "exec"],
  forGit: (url: string) => ({
    "pnpm-workspace.yaml": `allowBuilds:\n  "steerbeam@git+${url}": true\n  msgpackr-extract: false\n`,
  }),
};

export const INSTALLERS: Record<string, Installer> = {
  npm: NPM,
  "npm-10": { ...NPM, packages: ["npm@10.9.11"] },
  "npm-11": { ...NPM, packages: ["npm@11.19.1"] },
  "npm-12": { ...NPM, packages: ["npm@12.2.3", "node@24.24.0"], forGit: () => ({ ".npmrc": "allow-git=root\n" }) },
  "pnpm-10": { ...PNPM, packages: ["pnpm@10.34.10"] },
  "pnpm-12": { ...PNPM, packages: ["pnpm@12.31.0"] },
  "yarn-1": {
    packages: ["yarn@1.22.22"],
    add: ["yarn", "add"],
    noScripts: ["--ignore-scripts"],
    exec: ["yarn", "--silent", "run"],
  },
  "yarn-4": {
    packages: ["@yarnpkg/cli-dist@4.19.0"],
    add: ["yarn", "add"],
    noScripts: ["--mode=skip-build"],
    exec: ["yarn", "run"],
    forGit: (url) => ({ ".yarnrc.yml": `approvedGitRepositories: ["${url.split("#")[0]}"]\n` }),
    plugAndPlay: true,
  },
  bun: {
    packages: ["bun@1.5.0"],
    add: ["bun", "add"],
    noScripts: ["--ignore-scripts"],
    exec: ["bun", "run"],
    forGit: () => ({ "package.json": '{ "trustedDependencies": ["steerbeam"] }\n' }),
  },
};

export async function provide(project: Project, { packages }: Installer): Promise<void> {
  if (packages) project.path = [join(await fetchPrograms(...packages), ".bin"), ...project.path];
  // These know a package by its name and version alone, and would give that of an earlier run.
  project.env.YARN_CACHE_FOLDER = project.env.YARN_GLOBAL_FOLDER = project.beside("yarn");
  project.env.BUN_INSTALL_CACHE_DIR = project.beside("bun");
}

export function useRegistry(project: Project, url: string): void {
  delete project.env.npm_config_registry;
  project.write(".npmrc", `registry=${url}\n`);
  project.write(".yarnrc", `registry "${url}"\n`);
  project.write(".yarnrc.yml", `npmRegistryServer: "${url}"\nunsafeHttpWhitelist: ["${new URL(url).hostname}"]\n`);
}
