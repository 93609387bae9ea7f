// Counts the instructions in the inner loops of the Arm products, from the machine code of the linux-arm64 build.
//
//   tsx tools/platforms/count.ts [FILE]
import { execFileSync } from "node:child_process";
import { sum } from "../support/statistics.ts";
import { markdownTable } from "../support/table.ts";
import { addonOf, gnuTool } from "./targets.ts";

/** The multiply-adds that one instruction does, by its name and the lanes of its result. */
const PRODUCTS: Readonly<Record<string, number>> = {
  "usmmla.4s": 32,
  "usdot.4s": 16,
  "sdot.4s": 16,
  "mul.8h": 8,
  "smlal.4s": 4,
  "smlal2.4s": 4,
  "fmla.4s": 4,
};

/** The instruction set, what is multiplied, and the start of the loop's function's name, for each count of rows. */
const LOOPS = [
  ["neoni8mm", "bytes", { 6: "multiply_pairs<", 1: "multiply_columns<.*dot_bytes" }],
  ["neondot", "bytes", { 6: "multiply_columns<.*centred_by_lane", 1: "multiply_columns<.*centred_by_lane" }],
  ["neon", "bytes", { 6: "multiply_columns<.*dot_bytes", 1: "multiply_columns<.*dot_bytes" }],
  ["neondot", "16-bit words", { 6: "multiply_columns<.*words_by_lane", 1: "multiply_columns<.*words_by_lane" }],
  ["neondot", "floats", { 6: "multiply_columns<.*floats_by_lane", 1: "multiply_columns<.*floats_by_lane" }],
] as const;

interface Instruction {
  readonly address: number;
  readonly products: number;
  /** Where it branches to, if it does so on a condition. */
  readonly target: number;
}

const parse = (code: string): Instruction[] =>
  [...code.matchAll(/^ *(\w+):\t(\S+)\s*(.*)$/gm)].map(([, address = "", name = "", operands = ""]) => ({
    address: Number.parseInt(address, 16),
    products: PRODUCTS[`${name}.${/^v\d+\.(\w+)/.exec(operands)?.[1]}`] ?? 0,
    target: Number.parseInt(/^(b\.|[ct]bn?z)/.test(name) ? /(\w+) </.exec(operands)![1]! : "", 16),
  }));

/** The shortest run of instructions that multiplies and then branches back to its start. */
function innerLoop(code: readonly Instruction[]): Instruction[] | undefined {
  return code
    .map((branch) => code.filter(({ address }) => branch.target <= address && address <= branch.address))
    .filter((loop) => loop.some(({ products }) => products > 0))
    .sort((a, b) => a.length - b.length)[0];
}

const file = process.argv[2] ?? addonOf("linux-arm64");
const functions = execFileSync(gnuTool("aarch64", "objdump"), ["-dC", "--no-show-raw-insn", file], {
  encoding: "utf8",
  maxBuffer: 2 ** 30,
}).split("\n\n");

const rows = LOOPS.flatMap(([isa, operands, names]) =>
  Object.entries(names).map(([count, name]) => {
    const heading = new RegExp(`^\\w+ <void steerbeam::${isa}::\\(anonymous namespace\\)::${name}.*\\b${count}ul>`);
    const loop = innerLoop(parse(functions.find((code) => heading.test(code)) ?? ""));
    if (!loop) throw new Error(`${file} has no loop in a function like ${heading}. Update LOOPS.`);
    const products = sum(loop.map((instruction) => instruction.products));
    return {
      set: `\`${isa}\``,
      operands,
      rows: count,
      instructions: loop.length,
      "multiply-adds": products,
      "instructions for each": (loop.length / products).toFixed(3),
    };
  }),
);
console.log(markdownTable(rows));
