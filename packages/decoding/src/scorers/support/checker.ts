// An entailment checkpoint, as a checker.
import { SteerbeamError } from "@steerbeam/core-native";
import type { Entailment } from "@steerbeam/metrics";
import { resolveCheckpoint } from "../../checkpoint/index.js";
import { buildOnEncoder, isEntailment, labelsOf } from "../../runtime/encoder.js";
import { type LoadOptions, resolveLoadOptions } from "../../runtime/load-options.js";
import { quote } from "../../validate.js";

export const DEFAULT_CHECKER = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0";

export interface Checker extends Entailment, AsyncDisposable {
  dispose(): Promise<void>;
}

const isPair = (pair: unknown): boolean =>
  ["premise", "hypothesis"].every((side) => typeof (pair as Record<string, unknown> | null)?.[side] === "string");

/** Loads a checkpoint that was trained for entailment (NLI), for `grounded` and for the `support` metric. */
export async function loadChecker(name = DEFAULT_CHECKER, options: LoadOptions = {}): Promise<Checker> {
  const loading = resolveLoadOptions(name, options);
  const checkpoint = await resolveCheckpoint(name, loading);
  const labels = Object.values(checkpoint.config.id2label ?? {});
  if (labels.length < 2 || !labels.some(isEntailment)) {
    throw new SteerbeamError(
      "UNSUPPORTED_CONFIG",
      `${name} cannot be a checker, as it has no label "entailment"${labels.length > 0 ? `, only ${quote(labels)}` : ""}. ` +
        `Name an NLI checkpoint, such as ${DEFAULT_CHECKER}, or overlap.`,
    );
  }
  return buildOnEncoder(checkpoint, { kind: "sequence" }, loading, (encoder) => {
    const { tokenizer, engine } = encoder;
    const place = labelsOf(encoder).findIndex(isEntailment);
    const entails: Entailment["entails"] = async (pairs) => {
      if (!Array.isArray(pairs) || ![...pairs].every(isPair)) {
        throw new SteerbeamError("INVALID_SOURCE", "entails() takes a list of { premise, hypothesis }.");
      }
      const inputs = pairs.map(({ premise, hypothesis }) =>
        tokenizer.encode(premise, { pair: hypothesis, maxTokens: engine.maxTokens }),
      );
      const rows = await engine.run(await Promise.all(inputs));
      return rows.map((logits) => 1 / logits.reduce((sum, logit) => sum + Math.exp(logit - logits[place]!), 0));
    };
    return { name, entails };
  });
}

/** The checkers that a generator's requests have named. Each is loaded once, and freed with the generator. */
export class NamedCheckers {
  readonly #loading = new Map<string, Promise<Checker>>();

  constructor(private readonly options: LoadOptions) {}

  get(name = DEFAULT_CHECKER): Promise<Checker> {
    const loading = this.#loading.get(name) ?? loadChecker(name, this.options);
    this.#loading.set(name, loading);
    // A download that failed may work the next time.
    loading.catch(() => this.#loading.delete(name));
    return loading;
  }

  async dispose(): Promise<void> {
    await Promise.allSettled(Array.from(this.#loading.values(), async (loading) => (await loading).dispose()));
  }
}
