// Names a missing build tool, and the way to get it, before cmake-js fails with a page of its own output.
import { spawnSync } from "node:child_process";

/** @typedef {[what: string, anyOf: string[], howToGet: string]} Tool */

const compilers = process.env.CXX ? process.env.CXX.split(" ", 1) : ["c++", "g++", "clang++"];

/** @type {(forCompiler: string, forCmake: string) => Tool[]} */
const onUnix = (forCompiler, forCmake) => [
  [`a C++20 compiler (tried ${compilers.join(", ")})`, compilers, forCompiler],
  ["make or ninja", ["make", "ninja"], forCompiler],
  ["cmake 3.20 or later", ["cmake"], forCmake],
];

/** @type {(names: string, onFedora?: string) => string} */
const onLinux = (names, onFedora = names) =>
  `sudo apt-get install ${names} (Debian, Ubuntu), sudo dnf install ${onFedora} (Fedora) or apk add ${names} (Alpine)`;

/** @type {Partial<Record<NodeJS.Platform, Tool[]>>} */
const TOOLS = {
  darwin: onUnix("xcode-select --install", "brew install cmake"),
  win32: [
    ["Python, whose pip fetches the zig compiler", ["python"], "winget install Python.Python.3.12"],
    ["ninja", ["ninja"], "winget install Ninja-build.Ninja"],
    ["cmake 3.20 or later", ["cmake"], "winget install Kitware.CMake"],
  ],
};

/** @param {string} command */
const runs = (command) => spawnSync(command, ["--version"], { stdio: "ignore" }).status === 0;
const tools = TOOLS[process.platform] ?? onUnix(onLinux("g++ make", "gcc-c++ make"), onLinux("cmake"));
const missing = tools.filter(([, anyOf]) => !anyOf.some(runs)).map(([what, , howToGet]) => `${what}. Run: ${howToGet}`);

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  missing.unshift(`Node.js 20.19 or later (this is ${process.versions.node}). Get it from https://nodejs.org`);
}

if (missing.length > 0) {
  console.error(`Steerbeam builds a native addon, and this machine lacks:\n- ${missing.join("\n- ")}`);
  process.exit(1);
}
