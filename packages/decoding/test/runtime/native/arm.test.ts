// The Arm instruction sets share their code for floats and differ in how they sum bytes, which must be exact.
import { supportedIsas } from "@steerbeam/core-native";
import { expect, test } from "vitest";
import { build, randomMatrices, range } from "./harness.js";

const onArm = test.runIf(supportedIsas.includes("neondot"));

onArm.each([8, 4])("with %i-bit weights, each gives plain NEON's results for every count of rows", async (bits) => {
  const random = randomMatrices(7);
  const [rows, weights] = [random(13, 150), random(70, 150)];
  for (const row of rows) Object.assign(row, { 3: 90, 149: -70 });
  const load = await build(async ({ node, matrix, table }) =>
    node("Linear", [await table(rows)], { ...(await matrix(weights, [], bits)), activation: "none" }),
  );
  const expected = await (await load({ isa: "neon" })).encode(range(13));
  for (const isa of supportedIsas.slice(supportedIsas.indexOf("neondot"))) {
    const model = await load({ isa });
    for (const count of range(13, 1)) expect(await model.encode(range(count)), isa).toEqual(expected.slice(0, count));
  }
});
