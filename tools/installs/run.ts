// Installs Steerbeam as users do, each way in an empty folder outside the checkout, and uses what was installed.
//
//   npm run test:installs -- [--with all | --with INSTALLER...] [tarball] [metrics] [registry] [bundles] [next] [git]
//
// `git` installs the last commit, and compiles the addon afresh. The other ways have no compiler and run no script.
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { PLATFORM } from "@steerbeam/core-native";
import { lookUp, oneOf } from "../support/flags.ts";
import { inRoot } from "../support/paths.ts";
import { useEsbuild, useNext, useWebpack } from "./bundlers.ts";
import { INSTALLERS, type Installer, provide, useRegistry } from "./installers.ts";
import { Project } from "./project.ts";
import { packRelease, type Release, serve } from "./registry.ts";
import { serveRepository } from "./repository.ts";
import { installed, nodeOf, useFromCode, useWhole } from "./uses.ts";

/** Each package is packed once, here. */
const store = new Project();
const upstream = (await store.run("npm", "config", "get", "registry")).trim();
const tarballs: Record<string, string> = {};
let release: Release | undefined;

const add = (project: Project, installer: Installer, source: string) =>
  project.run(...installer.add, ...installer.noScripts, source);

async function addTarball(project: Project, installer: Installer, name: string, folder: string): Promise<void> {
  tarballs[name] ??= await store.pack(inRoot(folder));
  await add(project, installer, `${name}@file:${tarballs[name]}`);
}

const WAYS: Record<string, (project: Project, installer: Installer) => Promise<void>> = {
  async tarball(project, installer) {
    await addTarball(project, installer, "steerbeam", ".");
    await useWhole(project, installer);
  },
  async metrics(project, installer) {
    await addTarball(project, installer, "@steerbeam/metrics", "build/metrics");
    await addTarball(project, installer, "@steerbeam/wordnet", "build/wordnet");
    assert.deepEqual(installed(project, /onnxruntime/), []);
    await useFromCode(project, installer, ["metrics", "wordnet"], "@steerbeam/metrics");
  },
  async registry(project, installer) {
    release ??= await packRelease(store);
    using registry = await serve(release, upstream);
    useRegistry(project, registry.url);
    await add(project, installer, "steerbeam");
    assert.match(await useWhole(project, installer), new RegExp(`@steerbeam.${PLATFORM}.onnxruntime-node$`));
    assert.deepEqual(installed(project, /darwin-x64.steerbeam\.node$/), []);
    await add(project, installer, "@steerbeam/metrics");
    project.write(
      "alone.mjs",
      'import { rouge } from "@steerbeam/metrics";\nrouge({ candidate: "a", references: ["a"] });',
    );
    await project.run(...nodeOf(installer), "alone.mjs");
  },
  async bundles(project, installer) {
    await addTarball(project, installer, "steerbeam", ".");
    await useEsbuild(project);
    await useWebpack(project);
  },
  async next(project, installer) {
    await addTarball(project, installer, "steerbeam", ".");
    await useNext(project);
  },
  async git(project, installer) {
    using repository = await serveRepository(project);
    for (const [file, content] of Object.entries(installer.forGit?.(repository.url) ?? {}))
      project.write(file, content);
    await project.run(...installer.add, `steerbeam@${repository.url}`);
    await useWhole(project, installer);
  },
};

/** These add their bundler with npm, and run its output with plain Node. */
const NPM_ONLY = ["bundles", "next"];

const { values, positionals } = parseArgs({
  options: { with: { type: "string", multiple: true, default: ["npm"] } },
  allowPositionals: true,
});
const all = Object.keys(INSTALLERS).filter((name) => name !== "npm");
const names = values.with.flatMap((name) => (name === "all" ? all : oneOf(name, Object.keys(INSTALLERS))));

for (const way of positionals.length > 0 ? positionals : ["tarball", "metrics", "registry", "bundles", "git"]) {
  const attempt = lookUp(way, WAYS);
  for (const name of names) {
    if (NPM_ONLY.includes(way) && !name.startsWith("npm")) {
      console.log(`${way}, with ${name}: skipped, as this check needs npm`);
      continue;
    }
    const [project, installer] = [new Project(), INSTALLERS[name]!];
    if (way !== "git") project.hideCompilers();
    await provide(project, installer);
    try {
      await attempt(project, installer);
      // After a failure the folder stays, to be looked at.
      project.remove();
      console.log(`${way}, with ${name}: installs and runs`);
    } catch (error) {
      console.error(`${way}, with ${name}: FAILED in ${project.folder}\n`, error);
      process.exitCode = 1;
    }
  }
}
store.remove();
