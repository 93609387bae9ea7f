import fc from "fast-check";
import { expect, test } from "vitest";
import { Copier, supportedIsas } from "../src/index.js";

const [HEADS, SIZE, WIDTH, VOCABULARY, SCALE] = [2, 3, 4, 20, 0.7];
const floats = (length: number) =>
  fc
    .array(fc.integer({ min: -200, max: 200 }), { minLength: length, maxLength: length })
    .map((values) => Float32Array.from(values, (value) => value / 100));
const dot = (left, right) => left.reduce((sum, value, index) => sum + value * right[index], 0);

function softmax(scores: number[]): number[] {
  const sum = scores.reduce((total, score) => total + Math.exp(score), 0);
  return scores.map((score) => Math.exp(score) / sum);
}

function twin({ tokens, states, memory, gate, query, state, input, logits }): number[] {
  const places = [...tokens.keys()];
  const heads = [0, 1].map((head) => {
    const own = query.subarray(head * SIZE, (head + 1) * SIZE);
    return softmax(places.map((place) => SCALE * dot(own, memory.subarray((2 * HEADS * place + head) * SIZE))));
  });
  const attention = places.map((place) => (heads[0][place] + heads[1][place]) / HEADS);
  const attended = [...state.keys()].map((at) =>
    dot(
      attention,
      places.map((place) => states[place * WIDTH + at]),
    ),
  );
  const share = 1 / (1 + Math.exp(-dot([...state, ...attended, ...input, 1], gate)));
  return softmax([...logits]).map((own, token) =>
    Math.log(
      share * own +
        (1 - share) *
          dot(
            attention,
            places.map((place) => Number(tokens[place] === token)),
          ),
    ),
  );
}

const cases = fc.constantFrom(1, 15, 16, 17, 70).chain((count) =>
  fc.record({
    tokens: fc.int32Array({ min: 0, max: VOCABULARY - 1, minLength: count, maxLength: count }),
    states: floats(count * WIDTH),
    memory: floats(count * 2 * HEADS * SIZE),
    gate: floats(3 * WIDTH + 1),
    query: floats(HEADS * SIZE),
    state: floats(WIDTH),
    input: floats(WIDTH),
    logits: floats(VOCABULARY).map((values) => values.fill(-Infinity, 0, 2)),
  }),
);

test.each(supportedIsas)("on %s, the mixture agrees with its twin", (isa) => {
  const property = fc.property(cases, (given) => {
    const { tokens, states, memory, gate, query, state, input } = given;
    const logits = given.logits.slice();
    new Copier(tokens, states, memory, HEADS, SCALE, gate).mix(query, state, input, logits, isa);
    expect([...logits]).toEqual(twin(given).map((value) => expect.closeTo(value, 4)));
  });
  fc.assert(property, { seed: 1 });
});

test("sizes and tokens that do not fit are refused", () => {
  const zeros = (length: number) => new Float32Array(length);
  const copier = (token = 0, states = 2, memory = 4, gate = 7) =>
    new Copier(Int32Array.of(token), zeros(states), zeros(memory), 2, 1, zeros(gate));
  const row = [zeros(2), zeros(2), zeros(2), zeros(5)] as const;
  expect(() => new Copier(Int32Array.of(), zeros(0), zeros(0), 1, 1, zeros(1))).toThrow(/needs a source/);
  expect(() => copier(0, 2, 5)).toThrow(/a row for each token/);
  expect(() => copier(0, 2, 4, 6)).toThrow(/gate does not fit/);
  for (const token of [-1, 5]) expect(() => copier(token).mix(...row)).toThrow(/not one that the decoder has/);
  for (const index of [0, 1, 2]) expect(() => copier().mix(...row.with(index, zeros(3)))).toThrow(/does not fit/);
  expect(() => copier().observe(...row, 0)).toThrow(/does not observe/);
  expect(() => copier(0, 2, 4, 0).mix(...row)).toThrow(/needs a gate/);
  expect(() => copier(0, 2, 4, 0).observe(...row, 5)).toThrow(/not one that the decoder has/);
});
