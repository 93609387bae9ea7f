import type { Command } from "commander";

export function addTrainGuide(_parent: Command): void {}
