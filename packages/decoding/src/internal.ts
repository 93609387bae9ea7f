// What the command line needs of this package. None of it is promised to users.
export { readAhead } from "./generation/generator.js";
export { checkOptions } from "./generation/options.js";
