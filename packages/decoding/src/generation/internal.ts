export { segmentsOf } from "../search/draft.js";
