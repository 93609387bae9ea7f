import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const VENV = fileURLToPath(new URL("../../.venv-peers", import.meta.url));

/**
 * The path of a Python that has the peers: the one that STEERBEAM_PYTHON names, or else a virtual environment in the
 * clone, into which the pinned `requirements` (a file's URL) are installed.
 */
export function pythonWith(requirements) {
  if (process.env.STEERBEAM_PYTHON) return process.env.STEERBEAM_PYTHON;
  const python = `${VENV}/bin/python`;
  const toStderr = { stdio: ["ignore", 2, 2] };
  if (!existsSync(python)) execFileSync("python3", ["-m", "venv", VENV], toStderr);
  console.error(`Checking the peers in ${VENV}...`);
  execFileSync(python, ["-m", "pip", "install", "--quiet", "-r", fileURLToPath(requirements)], toStderr);
  return python;
}
