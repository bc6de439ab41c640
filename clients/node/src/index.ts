export { Freshet } from "./freshet";
export type { CachedOptions, Codec, FreshetOptions, Statistics, Uncached } from "./options";
