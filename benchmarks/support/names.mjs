/** Up to three names: runs of capitalised words, but for a lone one that only opens a sentence. */
export function namesIn(text) {
  const runs = [...text.matchAll(/(?<![\p{L}\p{N}'’-])\p{Lu}\p{Ll}\p{L}*(?: \p{Lu}\p{Ll}\p{L}*)*(?![\p{L}-])/gu)];
  const opens = ({ index }) => /(^|[.!?\n])\s*$/.test(text.slice(0, index));
  const names = runs
    .filter((run) => !opens(run) || run[0].includes(" "))
    .map(([name]) => name.replace(/^(The|An?|But|In) /, ""));
  return [...new Set(names)].slice(0, 3);
}
