// The other end of `measureApart`.
import { SteerbeamError } from "@steerbeam/metrics";
import type { Order, Reply } from "./apart.js";
import { measure } from "./measure.js";

const send = (reply: Reply) => void process.send!(reply);

// The parent has its answer, or has gone.
process.on("disconnect", () => process.exit());

process.once("message", async (order: Order) => {
  try {
    send({ result: await measure(...order, (...told) => send({ told })) });
  } catch (error) {
    if (!(error instanceof SteerbeamError)) throw error;
    send({ code: error.code, message: error.message });
  }
});
