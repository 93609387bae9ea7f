// The guide and the phrases with which the checks and the benchmarks steer a model.

export const SENTIMENT_GUIDE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english";

/** Up to three names. A name is a run of capitalised words, unless it is one word at the start of a sentence. */
export function namesIn(text: string): string[] {
  const runs = [...text.matchAll(/(?<![\p{L}\p{N}'’-])\p{Lu}\p{Ll}\p{L}*(?: \p{Lu}\p{Ll}\p{L}*)*(?![\p{L}-])/gu)];
  const startsSentence = (index: number) => /(^|[.!?\n])\s*$/.test(text.slice(0, index));
  const names = runs
    .filter((run) => !startsSentence(run.index) || run[0].includes(" "))
    .map(([name]) => name.replace(/^(The|An?|But|In) /, ""));
  return [...new Set(names)].slice(0, 3);
}

/** The three names that a user would ask for: the reference's that the source has, then the source's own. */
export const requiredNames = ({ source, reference }: { source: string; reference: string }): string[] =>
  [...new Set([...namesIn(reference).filter((name) => source.includes(name)), ...namesIn(source)])].slice(0, 3);
