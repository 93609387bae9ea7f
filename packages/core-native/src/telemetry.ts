import { addon } from "./addon.js";

/**
 * Call before ONNX Runtime loads, or it reports usage to Microsoft. Sets `ORT_DISABLE_TELEMETRY` unless the user has.
 * It is native because a worker thread's `process.env` is a copy, which the library would never see.
 */
export const { disableTelemetry } = addon as { disableTelemetry(): void };
