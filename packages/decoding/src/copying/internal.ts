export { loadCopyGateFor } from "./gate.js";
