import type { Command } from "commander";

export function addExtractCommand(_parent: Command): void {}
