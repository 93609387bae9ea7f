import { expect, it, onTestFinished, vi } from "vitest";

const textOf = ({ bytes, offsets }, ids) =>
  Buffer.concat([...ids].map((id) => bytes.subarray(offsets[id], offsets[id + 1]))).toString();

/** Holds a tokenizer to what tools/reference/make_tokenizers.py recorded of transformers. */
export function checkTokenizer(load, expected) {
  let loading: Promise<unknown>;
  const check = (title, body) =>
    it(title, async () => {
      loading ??= load();
      await body(await loading);
    });

  check("encodes and decodes as transformers does", async (tokenizer) => {
    for (const { text, ids, written = ids, decoded } of expected.texts) {
      expect.soft([...(await tokenizer.encode(text)).ids], JSON.stringify(text)).toEqual(ids);
      expect.soft(await tokenizer.decode(written)).toBe(decoded);
    }
    expect(await tokenizer.decode(expected.scattered.ids)).toBe(expected.scattered.decoded);
  });

  check("frames and cuts pairs as transformers does", async (tokenizer) => {
    for (const { text, pair, maxTokens, input_ids, token_type_ids } of expected.pairs) {
      const whole = await tokenizer.encode(text, { pair: pair ?? undefined });
      const { ids, typeIds, dropped } = await tokenizer.encode(text, { pair: pair ?? undefined, maxTokens });
      expect([...ids]).toEqual(input_ids);
      expect([...typeIds]).toEqual(token_type_ids);
      expect(dropped).toBe(whole.ids.length - ids.length);
    }
  });

  check("keeps the spelling of a special token as text", async (tokenizer) => {
    for (const [spelling, id] of Object.entries(expected.specials)) {
      expect(textOf(tokenizer.tokenBytes, [id])).toBe("");
      if (id === tokenizer.unknownId) continue;
      const text = `a${spelling} ${spelling}`;
      expect((await tokenizer.encode(text, { specialTokens: false })).ids).not.toContain(id);
      expect(await tokenizer.encodeTarget(text)).not.toContain(id);
    }
  });

  if (expected.chats.length > 0) {
    check("applies the chat template as transformers does", async (tokenizer) => {
      // Some templates write the date. This is the one that the reference was given.
      vi.setSystemTime(new Date(2026, 11, 30));
      onTestFinished(() => void vi.useRealTimers());
      for (const { turns, ids } of expected.chats) expect([...(await tokenizer.encodeChat(turns)).ids]).toEqual(ids);
    });
  }

  // WordPiece, which no decoder writes, cannot tell a word's start from its middle in a text.
  if (!("[CLS]" in expected.specials)) {
    check("spells a target exactly, with or without a space before it", async (tokenizer) => {
      for (const text of ["the", " the", " the town.", "Anna ", " C++"]) {
        expect(textOf(tokenizer.tokenBytes, await tokenizer.encodeTarget(text))).toBe(text);
      }
      const { text, ids } = expected.target;
      const lead = textOf(tokenizer.tokenBytes, ids).startsWith(" ") ? " " : "";
      expect([...(await tokenizer.encodeTarget(lead + text))]).toEqual(ids);
    });
  }

  check("gives the bytes that decoding gives", async (tokenizer) => {
    const bare = (text) => text.replace(/\s/g, "");
    for (const { ids, written = ids, decoded } of expected.texts)
      expect(bare(textOf(tokenizer.tokenBytes, written))).toBe(bare(decoded));
  });
}
