export { segmentsOf } from "../search/plan.js";
