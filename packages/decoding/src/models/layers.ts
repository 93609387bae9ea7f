// The layers that architectures share, from tensor names to operations.

import { scaled, stack, type Tensor, transposed } from "../checkpoint/weights/tensor.js";
import type {
  Activation,
  Attention,
  Embed,
  Group,
  Heads,
  Linear,
  Needs,
  Operation,
  TreeAttention,
} from "./operations.js";
import type { Parameters } from "./parameters.js";

/** What all of a model's layers have in common. */
export interface Style {
  readonly norm: "layer" | "rms";
  readonly epsilon: number;
  /** Whether layer norms have biases. Default true. */
  readonly normBias?: boolean;
  /** Whether a norm's gains are stored less 1, as in Gemma. */
  readonly gainsLessOne?: boolean;
  /** Whether products have biases, unless one says otherwise. */
  readonly bias: boolean;
  /** Whether weights are stored `[inputs, outputs]`, as in GPT-2. */
  readonly transposed?: boolean;
  /** Of each product, unless it says otherwise. */
  readonly needs?: Needs;
}

/** Modules that read the same input, each with its width. They become one product. */
type Modules = Readonly<Record<string, number>>;

type ProductOptions = Partial<Pick<Linear, "activation" | "gated" | "needs" | "large">> & {
  readonly bias?: boolean;
};

interface Sublayer {
  /** What the result is added to. */
  readonly residual: Operation;
  /** The module that projects back to the model's width. */
  readonly output: string;
  readonly outputNeeds?: Needs;
  readonly largeOutput?: boolean;
  /** A norm of the result, before it is added. */
  readonly outputNorm?: string;
}

export interface AttentionOptions extends Sublayer, Pick<TreeAttention, "relativeBias" | "rotary" | "window"> {
  /** The modules for queries, keys and values, or one module for all three. */
  readonly inputs: readonly [string, string, string] | readonly [string];
  readonly heads: Heads;
  /** Whether the inputs' products have biases, where that differs from the style. */
  readonly inputBias?: boolean;
  /** The norms for each head of the queries, and of the keys. */
  readonly headNorms?: readonly [string, string];
}

export interface FeedForwardOptions extends Sublayer {
  /** With two modules, the first is a gate: its activation multiplies the second. */
  readonly inputs: readonly [string] | readonly [string, string];
  /** Whether one module holds both of those. */
  readonly gated?: boolean;
  readonly width: number;
  readonly activation: Activation;
  readonly inputNeeds?: Needs;
  readonly largeInput?: boolean;
  readonly bias?: boolean;
}

export function embed(...lookups: Embed["lookups"]): Operation {
  return { kind: "embed", width: lookups[0]!.table.shape[1]!, lookups };
}

/** A norm treats each row alone, so rows are picked before it. */
export function pick(input: Operation): Operation {
  if (input.kind === "norm") return { ...input, input: pick(input.input) };
  return { kind: "pick", width: input.width, input };
}

/** Logits, from `weight`, `[vocabulary, width]`. */
export function outputLayer(input: Operation, weight: Tensor, bias?: Tensor): Operation {
  return { kind: "linear", group: "output", width: weight.shape[0]!, input, weight, bias, needs: "wide-input" };
}

export class Layers {
  constructor(
    private readonly parameters: Parameters,
    private readonly style: Style,
  ) {}

  /** `scale` multiplies the result of a root-mean-square norm. */
  norm(input: Operation, name: string, scale = 1): Operation {
    const { width } = input;
    const centred = this.style.norm === "layer";
    const gain = scaled(this.#gain(name, width), scale);
    const bias = centred && (this.style.normBias ?? true) ? this.parameters.get(`${name}.bias`, [width]) : undefined;
    return { kind: "norm", width, input, centred, epsilon: this.style.epsilon, gain, bias };
  }

  /** Attention over a whole text. */
  attention(input: Operation, options: AttentionOptions & Pick<Attention, "causal" | "positions">): Operation {
    const { causal, positions } = options;
    const attention = { kind: "attention", causal, positions, ...this.#selfAttention(input, options) } as const;
    return this.#project("attention", attention, options);
  }

  /** A decoder's attention over the token tree. */
  treeAttention(input: Operation, options: AttentionOptions): Operation {
    return this.#project("attention", { kind: "tree-attention", ...this.#selfAttention(input, options) }, options);
  }

  crossAttention(input: Operation, source: Operation, options: AttentionOptions): Operation {
    const { heads } = options;
    const [query, key, value] = options.inputs;
    const width = heads.count * heads.size;
    const queries = this.#product("attention", input, { [query]: width });
    const memory = this.#product("attention", source, { [key!]: width, [value!]: width });
    return this.#project("attention", { kind: "cross-attention", width, input: queries, memory, heads }, options);
  }

  feedForward(input: Operation, options: FeedForwardOptions): Operation {
    const {
      inputs,
      width,
      activation,
      bias,
      inputNeeds: needs,
      largeInput: large,
      gated = inputs.length === 2,
    } = options;
    const modules = Object.fromEntries(inputs.map((name) => [name, (width * (gated ? 2 : 1)) / inputs.length]));
    const hidden = this.#product("feed-forward", input, modules, { activation, bias, gated, needs, large });
    return this.#project("feed-forward", hidden, options);
  }

  /** A product of a classifier's head, which is too small to gain from rounding. */
  head(input: Operation, name: string, width: number, activation?: Activation, bias?: boolean): Operation {
    return this.#product("output", input, { [name]: width }, { activation, bias, needs: "float" });
  }

  #selfAttention(input: Operation, options: AttentionOptions) {
    const { inputs, heads, inputBias, headNorms, relativeBias, rotary, window } = options;
    const width = heads.count * heads.size;
    const keyWidth = heads.keyCount * heads.size;
    const modules =
      inputs.length === 1
        ? { [inputs[0]]: width + 2 * keyWidth }
        : { [inputs[0]]: width, [inputs[1]]: keyWidth, [inputs[2]]: keyWidth };
    const product = this.#product("attention", input, modules, { bias: inputBias });
    const normed = headNorms ? this.#headNorm(product, headNorms, heads) : product;
    return { width, heads, relativeBias, rotary, window, input: normed };
  }

  #headNorm(input: Operation, [query, key]: readonly [string, string], { count, keyCount, size }: Heads): Operation {
    const rows = (name: string, heads: number) =>
      Array<Tensor>(heads).fill({ ...this.#gain(name, size), shape: [1, size] });
    const gains = stack([...rows(query, count), ...rows(key, keyCount)]);
    return { kind: "head-norm", width: input.width, input, epsilon: this.style.epsilon, gains };
  }

  #gain(name: string, width: number): Tensor {
    const stored = this.parameters.get(`${name}.weight`, [width]);
    if (!this.style.gainsLessOne) return stored;
    return { shape: stored.shape, read: async () => (await stored.read()).map((value) => value + 1) };
  }

  #project(group: Group, input: Operation, options: Sublayer & { readonly bias?: boolean }): Operation {
    const { residual, output, outputNeeds: needs, largeOutput: large, outputNorm, bias } = options;
    const { width } = residual;
    const product = this.#product(group, input, { [output]: width }, { bias, needs, large });
    if (outputNorm === undefined) return { ...product, residual };
    return { kind: "add", width, input: this.norm(product, outputNorm), residual };
  }

  #product(group: Group, input: Operation, modules: Modules, options: ProductOptions = {}): Linear {
    const { bias = this.style.bias, needs = this.style.needs ?? "int8", ...fused } = options;
    const parts = Object.entries(modules);
    const weight = stack(parts.map(([name, width]) => this.#weight(name, width, input.width)));
    return {
      kind: "linear",
      group,
      width: weight.shape[0]! / (fused.gated ? 2 : 1),
      input,
      weight,
      bias: bias ? stack(parts.map(([name, width]) => this.parameters.get(`${name}.bias`, [width]))) : undefined,
      needs,
      ...fused,
    };
  }

  #weight(name: string, outputs: number, inputs: number): Tensor {
    return this.style.transposed
      ? transposed(this.parameters.get(`${name}.weight`, [inputs, outputs]))
      : this.parameters.get(`${name}.weight`, [outputs, inputs]);
  }
}

/** The names under which the output layer's weight may be stored. */
export function outputNames(tied: boolean, embeddings: readonly string[]): string[] {
  return tied ? ["lm_head.weight", ...embeddings] : ["lm_head.weight"];
}
