// Bundles a program that generates and scores: first as it is, and then with the line that the error gave.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inRoot } from "../support/paths.ts";
import { fetchPrograms } from "./programs.ts";
import type { Project } from "./project.ts";
import { copyModels } from "./uses.ts";

const MAIN = `
  import { loadGenerator } from "steerbeam";
  import { rouge } from "steerbeam/metrics";

  export async function main() {
    const model = await loadGenerator("./model");
    const { text } = await model.generate("the dog ran", { require: ["cat"] });
    await model.dispose();
    return "recall " + rouge({ candidate: text, references: ["cat"] }).rouge1.recall;
  }`;

/** Builds with `line` among the bundler's settings, runs the result, and gives what `main` returned. */
type Bundle = (line: string) => Promise<string>;

async function check(project: Project, bundler: string, bundle: Bundle): Promise<void> {
  copyModels(project);
  project.write("main.mjs", MAIN);
  project.write("server.mjs", 'import { main } from "./main.mjs";\nmain().then(console.log);');
  const failure = await bundle("").catch((error: Error) => error.message);
  const line = new RegExp(`^ +${bundler}: (.*)$`, "m").exec(failure)?.[1] ?? assert.fail(failure);
  assert.ok(readFileSync(inRoot("docs/installing.md"), "utf8").includes(line), `The manual lacks ${line}`);
  assert.match(await bundle(line), /^recall 1$/m);
}

/** Runs `build`, a script that has the bundler as `bundler`, and then its output. */
async function buildAndRun(project: Project, bundler: string, build: string, output: string): Promise<string> {
  project.write("build.cjs", `const bundler = require(${JSON.stringify(bundler)});\n${build}`);
  await project.run("node", "build.cjs");
  return project.run("node", output);
}

export async function useEsbuild(project: Project): Promise<void> {
  for (const [format, outfile] of Object.entries({ cjs: "out/server.cjs", esm: "out/server.mjs" })) {
    const settings = JSON.stringify({ entryPoints: ["server.mjs"], bundle: true, platform: "node", format, outfile });
    await check(project, "esbuild", (line) =>
      buildAndRun(project, inRoot("node_modules/esbuild"), `bundler.buildSync({ ...${settings}, ${line} });`, outfile),
    );
  }
}

export async function useWebpack(project: Project): Promise<void> {
  const webpack = join(await fetchPrograms("webpack@5.114.4"), "webpack");
  for (const [filename, module] of Object.entries({ "server.cjs": false, "server.mjs": true })) {
    const settings = JSON.stringify({
      mode: "production",
      target: "node20",
      entry: "./server.mjs",
      output: { filename, module },
      experiments: { outputModule: module },
      optimization: { minimize: false },
    });
    const done = "(error, stats) => { if (error || stats.hasErrors()) throw error ?? new Error(stats.toString()); }";
    await check(project, "webpack", (line) =>
      buildAndRun(project, webpack, `bundler({ ...${settings}, ${line} }, ${done});`, `dist/${filename}`),
    );
  }
}

const TRACING = 'outputFileTracingIncludes: { "/**": ["./node_modules/{steerbeam,@steerbeam,tokenizers}/**"] }';

/** The route runs while the site is built, and its answer is saved. */
export async function useNext(project: Project): Promise<void> {
  await project.run("npm", "install", "--ignore-scripts", "next@16.5.3", "react@19", "react-dom@19");
  project.env.NEXT_TELEMETRY_DISABLED = "1";
  project.write(
    "app/answer/route.js",
    `import { main } from "../../main.mjs";
    export const dynamic = "force-static";
    export const GET = async () => new Response(await main());`,
  );
  await check(project, "Next.js", async (line) => {
    project.write("next.config.mjs", `export default { output: "standalone", ${TRACING}, ${line} };`);
    await project.run("node", "node_modules/next/dist/bin/next", "build");
    return readFileSync(join(project.folder, ".next/server/app/answer.body"), "utf8");
  });
  // What Next.js chose to deploy must be enough, away from the project's own node_modules.
  const deployed = project.beside("deployed");
  cpSync(join(project.folder, ".next/standalone"), deployed, { recursive: true });
  for (const file of ["main.mjs", "server.mjs"]) cpSync(join(project.folder, file), join(deployed, file));
  assert.match(await project.run("node", join(deployed, "server.mjs")), /^recall 1$/m);
}
