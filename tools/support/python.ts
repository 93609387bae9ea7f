import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { inRoot } from "./paths.ts";

const VENV = inRoot(".venv-peers");

/** Runs a program with all its output on stderr, since stdout is for the tables. */
export function runToStderr(program: string, args: readonly string[]): void {
  execFileSync(program, args, { stdio: ["ignore", 2, 2] });
}

/**
 * The Python that STEERBEAM_PYTHON names. By default it is a virtual environment in the clone, into which this installs
 * the `requirements.txt` of `folder`.
 */
export function pythonFor(folder: string): string {
  if (process.env.STEERBEAM_PYTHON) return process.env.STEERBEAM_PYTHON;
  const python = `${VENV}/bin/python`;
  if (!existsSync(python)) runToStderr("python3", ["-m", "venv", VENV]);
  console.error(`Checking the packages in ${VENV}...`);
  runToStderr(python, ["-m", "pip", "install", "--quiet", "-r", inRoot(`${folder}/requirements.txt`)]);
  return python;
}
