export type { Guide, GuideFunction } from "./guide.js";
export { type GuideOptions, loadGuide } from "./load.js";
export { loadTagger, type Tagger, type TaggerOptions } from "./tagger.js";
