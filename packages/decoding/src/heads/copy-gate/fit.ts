// Fits a gate to what a frozen model did at each token of some references.
import { momentsOf, sigmoid, softplus } from "../math.js";
import { minimise } from "../optimisers.js";

/** For each token: the gate's inputs, the model's log-probability of the token, and the attention on it in the source. */
export type Observations = readonly Float32Array[];

/** Penalties on the squared weights of standardised inputs, strongest first. Each fit starts from the one before. */
const PENALTIES = [1, 0.1, 0.01, 0.001, 0.0001];
/** Before training, the gate gives copying a twentieth of the probability. */
const FIRST_BIAS = 3;
const LEAST_VARIANCE = 1e-8;

/** The mean negative log-likelihood of the tokens under the model alone. */
export function plainLoss(tokens: Observations): number {
  return -tokens.reduce((sum, token) => sum + token.at(-2)!, 0) / tokens.length;
}

/** The same under the mixture. `gate` is the weights and then the bias, and so is `gradient`, which is added to. */
export function mixtureLoss(tokens: Observations, gate: Float64Array, gradient?: Float64Array): number {
  const inputs = gate.length - 1;
  let loss = 0;
  for (const token of tokens) {
    let odds = gate[inputs]!;
    for (let i = 0; i < inputs; i++) odds += gate[i]! * token[i]!;
    // The log-odds that the token was generated and not copied, now that it is known.
    const generated = odds + token[inputs]! - Math.log(token[inputs + 1]!);
    loss += softplus(-odds) - token[inputs]! - softplus(-generated);
    if (!gradient) continue;
    const slope = (sigmoid(odds) - sigmoid(generated)) / tokens.length;
    for (let i = 0; i < inputs; i++) gradient[i]! += slope * token[i]!;
    gradient[inputs]! += slope;
  }
  return loss / tokens.length;
}

export interface Fit {
  readonly weights: Float32Array;
  readonly penalty: number;
  readonly validationLoss: number;
}

/** Weakens the penalty for as long as the loss on `validation` falls. */
export async function fitGate(training: Observations, validation: Observations, signal?: AbortSignal): Promise<Fit> {
  const inputs = training[0]!.length - 2;
  const { means, variances } = momentsOf(training, inputs + 2);
  // An input that never varies gets no weight.
  const scales = variances.subarray(0, inputs).map((variance) => (variance < LEAST_VARIANCE ? 0 : variance ** -0.5));
  /** From weights for standardised inputs to weights for the inputs as they come. */
  const gateOf = (standard: Float64Array) => {
    const gate = standard.map((weight, i) => weight * (scales[i] ?? 1));
    for (let i = 0; i < inputs; i++) gate[inputs]! -= gate[i]! * means[i]!;
    return gate;
  };
  const objective = (penalty: number) => (standard: Float64Array, gradient: Float64Array) => {
    let loss = mixtureLoss(training, gateOf(standard), gradient);
    for (let i = 0; i < inputs; i++) {
      gradient[i] = (gradient[i]! - means[i]! * gradient[inputs]!) * scales[i]! + penalty * standard[i]!;
      loss += (penalty / 2) * standard[i]! ** 2;
    }
    return loss;
  };

  const standard = new Float64Array(inputs + 1).fill(FIRST_BIAS, inputs);
  let best: Fit | undefined;
  for (const penalty of PENALTIES) {
    await minimise(objective(penalty), standard, { maxSteps: 60, signal });
    const weights = Float32Array.from(gateOf(standard));
    const validationLoss = mixtureLoss(validation, Float64Array.from(weights));
    if (best && validationLoss > best.validationLoss) break;
    best = { weights, penalty, validationLoss };
  }
  return best!;
}
