// What the fuzzers and the contract tests under tools/ need of this package. None of it is promised to users.

export { splitPlan } from "./generate/plan-source.js";
export { RowReader } from "./generate/rows.js";
export { readGlossary } from "./glossary/index.js";
export { listField } from "./io/fields.js";
export { Journal, readRecord, recordPathOf, stampOf } from "./io/journal.js";
export { readRows } from "./io/read.js";
export { RowEncoder } from "./io/write.js";
export { baselineAt, compare } from "./profile/compare.js";
export { readProfile } from "./profile/saved.js";
export { asText, sectionsOf } from "./profile/sections.js";
export { createProgram } from "./program.js";
export { parseQueueUrl } from "./queue/connection.js";
