// Names a missing build tool, and the way to get it, before cmake-js fails with a page of its own output.
import { spawnSync } from "node:child_process";

const INSTALL = {
  linux: {
    compiler: "sudo apt-get install g++ make (Debian, Ubuntu) or sudo dnf install gcc-c++ make (Fedora)",
    cmake: "sudo apt-get install cmake (Debian, Ubuntu) or sudo dnf install cmake (Fedora)",
  },
  darwin: { compiler: "xcode-select --install", cmake: "brew install cmake" },
};

/** @param {string} command */
const runs = (command) => spawnSync(command, ["--version"], { stdio: "ignore" }).status === 0;
const install = process.platform === "darwin" ? INSTALL.darwin : INSTALL.linux;
const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
const compilers = process.env.CXX ? process.env.CXX.split(" ", 1) : ["c++", "g++", "clang++"];

const missing = [];
if (major < 20 || (major === 20 && minor < 19)) {
  missing.push(`Node.js 20.19 or later (this is ${process.versions.node}). Get it from https://nodejs.org`);
}
if (!compilers.some(runs)) missing.push(`a C++20 compiler (tried ${compilers.join(", ")}). Run: ${install.compiler}`);
if (!["make", "ninja"].some(runs)) missing.push(`make or ninja. Run: ${install.compiler}`);
if (!runs("cmake")) missing.push(`cmake 3.20 or later. Run: ${install.cmake}`);

if (missing.length > 0) {
  console.error(`Steerbeam builds a native addon, and this machine lacks:\n- ${missing.join("\n- ")}`);
  process.exit(1);
}
