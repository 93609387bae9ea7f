// What a reader of a finished output has to be told.
import { quote } from "../validate.js";
import { aboutExtent } from "./extent.js";
import type { Decoder, Found, GeneratedText } from "./output.js";
import type { Request } from "./request.js";
import type { GenerateWarning } from "./warning.js";

/** Tokens to quote on each side of a gap. */
const CONTEXT = 4;
/** A phrase with this cost was 3,000 times less likely than the model's own choice. */
const MISFIT = 8;

function* aboutLength({ finish, tokens, sentences }: GeneratedText, { task }: Request): Generator<GenerateWarning> {
  if (finish !== "length") return;
  const message =
    sentences.length > 0 && tokens < task.maxNewTokens
      ? `The output stops after ${tokens} tokens, as a sentence did not end within its share of the limit. Raise ` +
        "`structure.options` or `structure.keep`, or `maxNewTokens` if sentences are meant to be so long."
      : `The output was cut at its limit of ${task.maxNewTokens} tokens. Raise \`maxNewTokens\` for more.`;
  yield { code: "OUTPUT_CUT", message };
}

function* aboutUnknown(
  { tokenIds }: GeneratedText,
  { task }: Request,
  { tokenizer, vocabulary }: Decoder,
): Generator<GenerateWarning> {
  // Some vocabularies have one token for both.
  const gaps = tokenIds.flatMap((id, at) => (id === tokenizer.unknownTargetId && !task.eos.includes(id) ? [at] : []));
  const [first] = gaps;
  if (first === undefined) return;
  const [before, after] = [tokenIds.slice(Math.max(0, first - CONTEXT), first), tokenIds.slice(first, first + CONTEXT)];
  const place = quote(`${vocabulary.spell(before)}[?]${vocabulary.spell(after)}`.trim());
  const message =
    `Text is missing at ${place}${gaps.length > 1 ? ` and in ${gaps.length - 1} more places` : ""}: the model wrote its ` +
    "unknown token for characters that its vocabulary lacks. Use a model that has them.";
  yield { code: "OUTPUT_UNKNOWN_TOKEN", message };
}

function* aboutPlan({ sentences }: GeneratedText, { unwritten }: Found): Generator<GenerateWarning> {
  const missed = sentences.flatMap(({ met, label, predicted }, index) =>
    met ? [] : [`sentence ${index + 1} reads as ${quote(predicted)}, not ${quote(label)}`],
  );
  if (unwritten.length > 0) missed.push(`it ends with no sentence for ${unwritten.map(quote).join(", ")}`);
  if (missed.length === 0) return;
  const message = `The plan was not all met: ${missed.join("; ")}. More \`structure.options\`, or openers, may meet it.`;
  yield { code: "LABEL_MISSED", message };
}

export function* warningsAbout(
  output: GeneratedText,
  found: Found,
  request: Request,
  model: Decoder,
): Generator<GenerateWarning> {
  const { deadline, maxNewTokens } = request.task;
  const cutShort = request.shaping?.cutShort(found, maxNewTokens);
  if (deadline?.missed) {
    const message = `The search was stopped after ${deadline.seconds} s, and ends with what it still owed. Raise \`maxTime\` for more.`;
    yield { code: "OUT_OF_TIME", message };
  } else yield* cutShort ? [cutShort] : aboutLength(output, request);
  yield* aboutExtent(output.text, found.brokenOff ?? false, request.options, request.sentenceEnd);
  yield* aboutUnknown(output, request, model);
  yield* aboutPlan(output, found);
  for (const { text } of output.support?.filter(({ supported }) => !supported) ?? []) {
    const message = `The checker finds no support in the source for ${quote(text)}, and nothing better could be written.`;
    yield { code: "UNSUPPORTED_SENTENCE", message };
  }
  for (const { phrase, cost } of output.constraints.filter(({ cost = 0 }) => cost >= MISFIT)) {
    const message =
      `${quote(phrase)} may not fit: the model found it far less likely than its own words, at a cost of ` +
      `${cost!.toFixed(1)}. Read the sentence, or offer alternatives to the phrase.`;
    yield { code: "PHRASE_MISFIT", message };
  }
  for (const { phrase } of request.task.filter ? [] : output.constraints.filter(({ met }) => !met)) {
    const message = `${quote(phrase)} is missing: bans or the length limit blocked every way to write it.`;
    yield { code: "PHRASE_NOT_MET", message };
  }
}
