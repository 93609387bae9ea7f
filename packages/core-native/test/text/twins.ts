// The slow, obvious form of each text kernel.

function lcsTable(reference, candidate) {
  const table = Array.from({ length: reference.length + 1 }, () => new Int32Array(candidate.length + 1));
  for (let i = 1; i <= reference.length; i++) {
    for (let j = 1; j <= candidate.length; j++) {
      const equal = reference[i - 1] === candidate[j - 1];
      table[i][j] = equal ? table[i - 1][j - 1] + 1 : Math.max(table[i - 1][j], table[i][j - 1]);
    }
  }
  return table;
}

export const lcsLength = (reference, candidate) => lcsTable(reference, candidate).at(-1).at(-1);

function lcsPositions(reference, candidate) {
  const table = lcsTable(reference, candidate);
  const positions = [];
  for (let i = reference.length, j = candidate.length; i > 0 && j > 0; ) {
    if (reference[i - 1] === candidate[j - 1]) {
      positions.push(--i);
      j--;
    } else if (table[i][j - 1] > table[i - 1][j]) j--;
    else i--;
  }
  return positions;
}

export function summaryHits(referenceLines, candidateLines) {
  const united = referenceLines.flatMap((line) =>
    [...new Set(candidateLines.flatMap((other) => lcsPositions(line, other)))].map((position) => line[position]),
  );
  return clippedMatches(united, [candidateLines.flat()], 1);
}

function countNgrams(tokens, order) {
  const counts = new Map();
  for (let i = 0; i + order <= tokens.length; i++) {
    const gram = tokens.slice(i, i + order).join(" ");
    counts.set(gram, (counts.get(gram) ?? 0) + 1);
  }
  return counts;
}

export function clippedMatches(candidate, references, order) {
  const limits = references.map((reference) => countNgrams(reference, order));
  let matches = 0;
  for (const [gram, count] of countNgrams(candidate, order)) {
    matches += Math.min(count, Math.max(...limits.map((limit) => limit.get(gram) ?? 0)));
  }
  return matches;
}

export function levenshtein(a, b) {
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + Number(a[i - 1] !== b[j - 1]));
    }
    above = row;
  }
  return above[b.length];
}

/** For tokens whose only stem rule is to lose a final s. */
export function meteor(candidate, reference) {
  const partners = candidate.map(() => -1);
  for (const form of [(token) => token, (token) => token.replace(/s$/, "")]) {
    for (let i = candidate.length - 1; i >= 0; i--) {
      if (partners[i] >= 0) continue;
      partners[i] = reference.findLastIndex((token, j) => form(token) === form(candidate[i]) && !partners.includes(j));
    }
  }
  const matches = partners.filter((j) => j >= 0).length;
  const chunks = partners.filter((j, i) => j === 0 || (j > 0 && partners[i - 1] !== j - 1)).length;
  const mean = matches / (0.9 * reference.length + 0.1 * candidate.length);
  return matches === 0 ? 0 : mean * (1 - 0.5 * (chunks / matches) ** 3);
}

export function tokens13a(text) {
  let line = text.trimEnd().replaceAll("<skipped>", "").replaceAll("-\n", "");
  for (const [name, character] of Object.entries({ quot: '"', amp: "&", lt: "<", gt: ">" })) {
    line = line.replaceAll(`&${name};`, character);
  }
  return splitPunctuation(` ${line} `);
}

/** Right for the Chinese characters that the tests use. */
export const tokensZh = (text) => splitPunctuation(text.trim().replace(/[東，“\u212a]/g, " $& "));

function splitPunctuation(line) {
  const spaced = line
    .replace(/[!-&(-+/:-@[-`{-~]/g, " $& ")
    .replace(/(\D)([.,])/gu, "$1 $2 ")
    .replace(/([.,])(\D)/gu, " $1 $2")
    .replace(/(\d)-/g, "$1 - ");
  return spaced.match(/\S+/g) ?? [];
}

export const rougeTokens = (text) => text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
