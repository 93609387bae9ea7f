import type { Command } from "commander";
import { addLabelCommand } from "./label-command.js";

export function addTrainTagger(parent: Command): void {
  addLabelCommand(parent, {
    name: "tagger",
    description: "learn a judge of structure for score --tagger, from texts with labelled sentences",
    inputHelp: "a row for each text, with the lists sentences and labels",
    defaultModel: "FacebookAI/roberta-base",
  });
}
