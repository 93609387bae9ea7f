// Finds NVIDIA's libraries where the system's loader does not: most often in the wheels that came with PyTorch.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, symlinkSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";

const linesOf = (program: string, words: readonly string[]): string[] =>
  spawnSync(program, words, { encoding: "utf8", timeout: 30_000 }).stdout?.split("\n").filter(Boolean) ?? [];

/** The folders of the Python on the path come first, as its PyTorch is the peer. */
export function usualRoots(): string[] {
  const { VIRTUAL_ENV, CONDA_PREFIX } = process.env;
  const python = linesOf("python3", ["-c", "import site; print(*site.getsitepackages(), sep='\\n')"]);
  const roots = [...python, VIRTUAL_ENV, CONDA_PREFIX, "/opt", "/usr/local", "/usr/lib", homedir()];
  return roots.filter((root): root is string => root !== undefined && existsSync(root));
}

/** The folders to put on LD_LIBRARY_PATH for `names`. Each is taken from the first root that has it. */
export function foldersOf(names: readonly string[], roots: readonly string[]): string[] {
  const found = new Map<string, string>();
  for (const root of roots) {
    const wanted = names.filter((name) => !found.has(name));
    if (wanted.length === 0) break;
    const tests = wanted.flatMap((name) => ["-o", "-name", name]).slice(1);
    // A toolkit's stubs link, but do not run.
    const paths = linesOf("find", [
      "-H",
      root,
      "-maxdepth",
      "10",
      "-name",
      "stubs",
      "-prune",
      "-o",
      "(",
      ...tests,
      ")",
      "-print",
    ]);
    for (const path of paths.sort()) {
      const name = path.slice(dirname(path).length + 1);
      if (!found.has(name)) found.set(name, dirname(path));
    }
  }
  // The provider links to cuRAND and calls none of it, and newer PyTorch comes without. Any library will do in its place.
  const curand = names.find((name) => name.startsWith("libcurand") && !found.has(name));
  const [other] = [...found].filter(([name]) => name.startsWith("libcudart"));
  if (curand && other) {
    found.set(curand, mkdtempSync(join(tmpdir(), "curand-")));
    symlinkSync(join(other[1], other[0]), join(found.get(curand)!, curand));
  }
  return [...new Set(found.values())];
}
