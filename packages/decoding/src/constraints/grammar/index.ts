// What the tools and the benchmarks need of grammars. It is apart from `internal`, which loads at every start.
export { Vocabulary } from "../vocabulary.js";
export { byteTrie, type Compiled, compileGrammar } from "./compile.js";
export { type GrammarModel, grammarFor } from "./grammars.js";
