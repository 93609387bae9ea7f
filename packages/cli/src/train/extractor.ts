import type { Command } from "commander";

export function addTrainExtractor(_parent: Command): void {}
