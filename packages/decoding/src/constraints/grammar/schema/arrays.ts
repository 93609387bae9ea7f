import { GRAMMAR } from "@steerbeam/core-native";
import type { Rule } from "../builder.js";
import type { Compiler } from "./compiler.js";
import { itemsOf } from "./keywords.js";
import { type Alternative, countsOf } from "./merged.js";

/** `[1, 2]`. Its commas spend its budget. */
export function arrayRule(parts: Alternative, compiler: Compiler): Rule | undefined {
  const { builder, document } = compiler;
  const { least, most } = countsOf(parts, "Items");
  if (least > most) return undefined;
  for (const part of parts) {
    if (part.uniqueItems && most > 1) document.refuseUnenforced(part, "uniqueItems");
    if (part.contains !== undefined) document.refuseUnenforced(part, "contains");
    if ((part.unevaluatedItems ?? true) !== true) document.refuseUnenforced(part, "unevaluatedItems");
  }
  const items = parts.map(itemsOf);
  // From this place on, all items are alike, and the array may end.
  const alike = items.reduce((place, [first]) => Math.max(place, first.length), Math.max(1, least));

  const entry = builder.rule(`array ${document.keyOf(parts)}`, (start) => {
    let before = builder.literal(start, "[");
    if (least === 0) builder.literal(before, "]", GRAMMAR.end);
    for (let at = 0; at <= alike && at < most; at++) {
      const after = builder.state();
      builder.call(before, compiler.ruleOf(items.map(([first, rest]) => first[at] ?? rest)), after);
      if (at + 1 >= least) builder.literal(after, "]", GRAMMAR.end);
      before = builder.literal(after, ", ", at === alike ? before : builder.state(), true);
    }
  });
  return { entry, budget: Math.max(0, most - 1) };
}
