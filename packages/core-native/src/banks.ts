import { addon } from "./addon.js";

/**
 * Shares a beam of `width` among banks, and gives the indices of the chosen candidates, best score first.
 * `cpp/kernels/search/banks.h` has the rule.
 */
export const { allocateBanks } = addon as {
  allocateBanks(scores: Float64Array, banks: Int32Array, bankCount: number, width: number): Int32Array;
};
