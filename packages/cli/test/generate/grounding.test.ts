// --grounded and the support metric, as a user runs them.
import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { fixtureModel, jsonLines, Workshop } from "../datasets/support.mjs";

const shop = new Workshop();
afterAll(() => shop.dispose());

const SLOW = { timeout: 60_000 };
const source = "The <b>ferry</b> left the old harbour at dawn. Anna saw the storm from the lighthouse.";
shop.write("rows.jsonl", jsonLines([{ source, support: "mine" }]));
const generate = (...flags) =>
  shop.run([
    "generate",
    "--model",
    fixtureModel("bart"),
    "--input",
    "rows.jsonl",
    "--threads",
    "1",
    "--max-new-tokens",
    "80",
    ...flags,
  ]);

test.each(["overlap", fixtureModel("deberta-v3")])("generate and score agree under %s", SLOW, async (checker) => {
  const flags = [
    "--template",
    "Summarise this: {source}",
    "--require",
    "ferry",
    "--explain",
    "page.html",
    "--overwrite",
  ];
  const { stderr, status } = await generate(...flags, "--grounded", "--checker", checker, "--output", "out.jsonl");
  expect(status, stderr).toBe(0);
  const { support, inputSupport } = JSON.parse(readFileSync(shop.path("out.jsonl"), "utf8"));
  expect(inputSupport).toBe("mine");
  expect(support.flatMap(({ evidence }) => evidence)).toContainEqual({ start: 0, end: source.indexOf(" Anna") });

  const page = readFileSync(shop.path("page.html"), "utf8");
  expect(page).toContain(
    '<span class="evidence">The &#60;b&#62;ferry&#60;/b&#62; left the old harbour at dawn.</span>',
  );
  expect(page).not.toContain("<b>ferry");

  const scored = await shop.run([
    "score",
    "--input",
    "out.jsonl",
    "--metrics",
    "support",
    "--checker",
    checker,
    "--json",
  ]);
  const mean = support.reduce((sum, { score }) => sum + score, 0) / support.length;
  expect(JSON.parse(scored.stdout).support.score, scored.stderr).toBeCloseTo(mean, 6);
});

test.each([
  [["--checker", "overlap"], /--checker needs --grounded/],
  [["--grounded", "--checker", fixtureModel("distilbert")], /cannot be a checker/],
])("%j is refused", SLOW, async (flags, message) => {
  expect(await generate(...flags)).toMatchObject({ stdout: "", stderr: expect.stringMatching(message) });
});
