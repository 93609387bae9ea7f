// The commands and their flags against docs/cli.md. `npm run contract:update` accepts a change.
import { createProgram } from "@steerbeam/cli/internal";
import { expect, test } from "vitest";
import { pageOf } from "./cli-page.js";

test("the commands and flags are those of docs/cli.md", async () => {
  await expect(pageOf(createProgram())).toMatchFileSnapshot("../../docs/cli.md");
});
