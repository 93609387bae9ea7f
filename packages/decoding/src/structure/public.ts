export { loadGuide } from "./classifier.js";
export type { Guide, GuideFunction } from "./guide.js";
