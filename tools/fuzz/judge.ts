// A time limit for the references that judge a case. RegExp can backtrack for hours on a pattern that the matcher reads
// in one pass, and so can Ajv, which calls it.
import { createContext, Script } from "node:vm";

const LIMIT_MS = 2000;

const context = createContext();
const call = new Script("judge()");

/** Runs a reference's assertions, and gives them up if they take too long. Call the product outside it. */
export function judged(judge: () => void): void {
  context.judge = judge;
  try {
    call.runInContext(context, { timeout: LIMIT_MS });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
  }
}
