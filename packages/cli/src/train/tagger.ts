import type { Command } from "commander";

export function addTrainTagger(_parent: Command): void {}
