import type { Answer, Query } from "@steerbeam/core-native";

export function selectTwin(row: ArrayLike<number>, query: Query): Answer;
