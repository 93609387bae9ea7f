import type { GroupProgress, PhraseGroup } from "@steerbeam/core-native";

export function describeTwin(groups: readonly PhraseGroup[], text: string): GroupProgress[];
