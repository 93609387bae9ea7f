import type { Command } from "commander";
import { addTrainCopyGate } from "../train/copy-gate.js";
import { addTrainExtractor } from "../train/extractor.js";
import { addTrainGuide } from "../train/guide.js";
import { addTrainTagger } from "../train/tagger.js";

export function addTrainCommand(program: Command): void {
  const train = program.command("train").description("train a small head over a frozen model, from your own rows");
  addTrainGuide(train);
  addTrainTagger(train);
  addTrainExtractor(train);
  addTrainCopyGate(train);
}
