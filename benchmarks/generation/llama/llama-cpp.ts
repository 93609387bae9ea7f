// llama.cpp through node-llama-cpp, which is installed under build/ when it is first needed.
import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { inRoot } from "../../../tools/support/paths.ts";
import { runToStderr } from "../../../tools/support/python.ts";

export const VERSION = "3.22.3";
const FOLDER = inRoot(`build/node-llama-cpp-${VERSION}`);
const PLATFORM = `linux-${process.arch}`;
export const LIBGGML = `${FOLDER}/node_modules/@node-llama-cpp/${PLATFORM}/bins/${PLATFORM}/libggml-base.so`;

// The parts of its API that are used here. Its own types are not there until it is installed.
interface Sequence {
  clearHistory(): Promise<void>;
  evaluate(tokens: readonly number[], options: { temperature: 0; yieldEogToken: true }): AsyncIterable<number>;
  controlledEvaluate(
    input: readonly (readonly [token: number, { generateNext: { logits: true } }])[],
  ): Promise<{ next: { logits: ReadonlyMap<number, number> } }[]>;
}
interface Model {
  createContext(options: ContextOptions & { threads: number }): Promise<{ getSequence(): Sequence }>;
  dispose(): Promise<void>;
}
interface Library {
  getLlama(options: { gpu: false; build: "never"; maxThreads: number; logLevel: "error" }): Promise<{
    readonly systemInfo: string;
    loadModel(options: { modelPath: string; useMmap: boolean }): Promise<Model>;
  }>;
}
export interface ContextOptions {
  readonly contextSize: number;
  readonly flashAttention?: boolean;
}

/** Takes the prebuilt CPU binary alone. The optional packages are for GPUs, and the install script might compile. */
export function installLlamaCpp(): void {
  if (existsSync(`${FOLDER}/package-lock.json`)) return;
  const packages = ["node-llama-cpp", `@node-llama-cpp/${PLATFORM}`].map((name) => `${name}@${VERSION}`);
  const flags = ["--ignore-scripts", "--omit=optional", "--save-exact", "--no-audit", "--no-fund"];
  runToStderr("npm", ["install", "--prefix", FOLDER, ...flags, ...packages]);
}

export async function loadGguf(modelPath: string, threads: number, options: ContextOptions) {
  const entry = pathToFileURL(`${FOLDER}/node_modules/node-llama-cpp/dist/index.js`).href;
  const { getLlama } = (await import(entry)) as Library;
  const llama = await getLlama({ gpu: false, build: "never", maxThreads: threads, logLevel: "error" });
  // llama.cpp repacks weights for its kernels, and a mapped file would stay resident beside that copy.
  const model = await llama.loadModel({ modelPath, useMmap: false });
  const context = await model.createContext({ ...options, threads });
  return { sequence: context.getSequence(), features: llama.systemInfo, dispose: () => model.dispose() };
}
