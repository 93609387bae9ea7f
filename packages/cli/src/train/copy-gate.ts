import type { Command } from "commander";

export function addTrainCopyGate(_parent: Command): void {}
