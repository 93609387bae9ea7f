import type { Command } from "commander";
import { addLabelCommand } from "./label-command.js";

export function addTrainGuide(parent: Command): void {
  addLabelCommand(parent, {
    name: "guide",
    description: "learn a guide for --structure, and its openers, from labelled sentences",
    inputHelp: "rows of sentence and label, or of the lists sentences and labels",
    defaultModel: "intfloat/e5-small-v2",
  });
}
