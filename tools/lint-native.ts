// Runs clang-format on the C++ and ruff on the Python. With --write, fixes what they can.
import { execFileSync, spawnSync } from "node:child_process";

const write = process.argv.includes("--write");
const sources = execFileSync("git", ["ls-files", "-co", "--exclude-standard", "*.cc", "*.h"], { encoding: "utf8" });
const commands: [string, ...string[]][] = [
  ["clang-format", ...(write ? ["-i"] : ["--dry-run", "--Werror"]), ...sources.split("\n").filter(Boolean)],
  ["ruff", "check", "--quiet", ...(write ? ["--fix"] : [])],
  ["ruff", "format", "--quiet", ...(write ? [] : ["--check"])],
];

for (const [command, ...args] of commands) {
  const { status, error } = spawnSync(command, args, { stdio: "inherit" });
  if (error) console.error(`${command} is not on the PATH. Run: pip install -r tools/requirements-lint.txt`);
  if (status !== 0) process.exitCode = 1;
}
