import { expect, test } from "vitest";
import { unmetNeeds } from "./glibc.ts";

/** Lines in the form that readelf prints. */
const listing = (libraries: string[], versions: string[]) =>
  [
    ...libraries.map((name) => ` 0x0000000000000001 (NEEDED)             Shared library: [${name}]`),
    ...versions.map((name) => `  0x0010:   Name: ${name}  Flags: none  Version: 9`),
  ].join("\n");

test("what glibc 2.28 has is accepted, with versions compared as numbers", () => {
  const libraries = ["libc.so.6", "libgcc_s.so.1", "ld-linux-x86-64.so.2"];
  expect(unmetNeeds(listing(libraries, ["GLIBC_2.2.5", "GLIBC_2.3", "GLIBC_2.28", "GCC_3.0"]))).toEqual([]);
});

test("a newer symbol, or the system's C++ library, is named", () => {
  const versions = ["GLIBC_2.29", "GLIBC_ABI_DT_RELR", "GCC_12.0.0", "GLIBCXX_3.4.30"];
  expect(unmetNeeds(listing(["libstdc++.so.6"], versions))).toEqual(["libstdc++.so.6", ...versions]);
});

test("a folder of the machine that built it is named", () => {
  expect(unmetNeeds(" 0x000000000000000f (RPATH)              Library rpath: [/opt/gcc/lib]")).toEqual([
    "/opt/gcc/lib",
  ]);
});
