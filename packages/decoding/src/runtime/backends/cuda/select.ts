// The part of the select kernel that reads whole rows of logits. `cpp/runtime/device_select.cc` feeds it and finishes.
//
//   rows          [queries]                   the row of logits that each query is about
//   normalise     [queries, 1]                1 where edits act on log-probabilities, else 0
//   temperatures  [queries, 1]
//   places, penalties, biases  [edits]        each edit's place in [queries × vocabulary], and what it does
//   noise         [queries, 1 or vocabulary]  added to the scores for ranking alone
//   allowed       [queries, 1 or vocabulary]  false for a token outside the mask
//   scored        [queries, scoredTokens]     tokens whose scores are wanted whatever their rank
//   count         [1]                         how many of the best tokens to give

import { DeviceGraph, NEVER } from "./graph.js";

export function selectGraph(vocabularySize: number): DeviceGraph {
  const graph = new DeviceGraph();
  graph.group = "output";
  const node = (operator: string, ...inputs: string[]) => graph.node(operator, inputs);
  const floats = (name: string, ...shape: (string | number)[]) => graph.input(name, "float32", shape);
  // ReduceMax would be the only node that needs cuDNN.
  const bestOf = (values: string) => graph.node("ArgMax", [values], { axis: 1 });
  const at = (values: string, tokens: string) => graph.node("GatherElements", [values, tokens], { axis: 1 });
  const logSumExp = (values: string, best: string) =>
    node("Sub", at(values, best), at(node("LogSoftmax", values), best));

  const logits = node("Gather", floats("logits", "logitRows", vocabularySize), graph.indices("rows", "queries"));
  const total = logSumExp(logits, bestOf(logits));
  const unedited = graph.reshape(node("Sub", logits, node("Mul", total, floats("normalise", "queries", 1))), [-1]);
  const [places, penalties] = [graph.indices("places", "edits"), floats("penalties", "edits")];
  const before = node("Gather", unedited, places);
  const negative = node("Less", before, graph.constant("float32", 0));
  const penalised = node("Where", negative, node("Mul", before, penalties), node("Div", before, penalties));
  const after = node("Add", penalised, floats("biases", "edits"));
  const edited = graph.reshape(node("ScatterND", unedited, graph.reshape(places, [-1, 1]), after), [
    -1,
    vocabularySize,
  ]);
  const never = graph.constant("float32", NEVER);
  const allowed = graph.input("allowed", "bool", ["queries", "maskColumns"]);
  // This bans NaN too, which TopK cannot rank. `total` still shows it.
  const scores = node("Where", node("And", allowed, node("Less", never, edited)), edited, never);

  const keys = node("Add", scores, floats("noise", "queries", "noiseColumns"));
  const best = graph.nodeWithOutputs(2, "TopK", [keys, graph.indices("count", 1)], { sorted: 0 })[1]!;
  const tempered = node("Div", scores, floats("temperatures", "queries", 1));
  const top = bestOf(scores);
  graph.output("totals", graph.node("Concat", [total, logSumExp(scores, top), logSumExp(tempered, top)], { axis: 1 }));
  const chosen = graph.node("Concat", [best, graph.indices("scored", "queries", "scoredTokens")], { axis: 1 });
  graph.output("chosenScores", at(scores, chosen));
  graph.output("chosenLogits", at(logits, chosen));
  graph.output("bestTokens", best, "int64");
  return graph;
}
