/** Bank allocation, moving one slot at a time. */
export function allocateBanksTwin(scores, banks, bankCount, width) {
  const order = Array.from(scores.keys()).sort((a, b) => scores[b] - scores[a] || a - b);
  const members = Array.from({ length: bankCount }, (_, bank) => order.filter((index) => banks[index] === bank));
  const slots = members.map(() => Math.floor(width / bankCount));
  slots[bankCount - 1] += width % bankCount;
  for (let bank = bankCount - 1; bank >= 0; bank--) {
    while (slots[bank] > members[bank].length) {
      slots[bank]--;
      const taker = bank > 0 ? bank - 1 : slots.findLastIndex((count, other) => count < members[other].length);
      if (taker >= 0) slots[taker]++;
    }
  }
  return order.filter((index) => members[banks[index]].indexOf(index) < slots[banks[index]]);
}
