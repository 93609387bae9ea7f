// Minimisers for small heads, over one flat array of parameters.
import { setImmediate } from "node:timers/promises";

/** Returns the loss at `parameters`, and adds its gradient to `gradient`, which arrives as zeros. */
export type Objective = (parameters: Float64Array, gradient: Float64Array) => number;

export interface MinimiseOptions {
  /** Default 200. */
  readonly maxSteps?: number;
  /** Stops once a step gains less than this share of the loss. Default 1e-6. */
  readonly tolerance?: number;
  readonly signal?: AbortSignal;
  readonly onStep?: (step: number, loss: number) => void;
}

interface Move {
  readonly step: Float64Array;
  readonly gradientChange: Float64Array;
  readonly curvature: number;
}

const HISTORY = 8;
const MOST_HALVINGS = 40;
/** The share of the gain promised by the slope that a step must deliver (Armijo's rule). */
const SUFFICIENT_GAIN = 1e-4;

function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
}

function addScaled(target: Float64Array, scale: number, values: Float64Array): Float64Array {
  for (let i = 0; i < target.length; i++) target[i]! += scale * values[i]!;
  return target;
}

/** The two-loop recursion: minus the gradient, times the inverse Hessian that the last moves imply. */
function descent(gradient: Float64Array, moves: readonly Move[]): Float64Array {
  const direction = addScaled(new Float64Array(gradient.length), -1, gradient);
  const shares: number[] = [];
  for (let m = moves.length - 1; m >= 0; m--) {
    shares[m] = dot(moves[m]!.step, direction) / moves[m]!.curvature;
    addScaled(direction, -shares[m]!, moves[m]!.gradientChange);
  }
  const last = moves.at(-1);
  const scale = last
    ? last.curvature / dot(last.gradientChange, last.gradientChange)
    : 1 / (Math.sqrt(dot(gradient, gradient)) || 1);
  for (let i = 0; i < direction.length; i++) direction[i]! *= scale;
  for (const [m, move] of moves.entries()) {
    addScaled(direction, shares[m]! - dot(move.gradientChange, direction) / move.curvature, move.step);
  }
  return direction;
}

/** L-BFGS, for a smooth loss over all the data: no rate to tune and no seed. Changes `parameters` and returns the loss. */
export async function minimise(
  objective: Objective,
  parameters: Float64Array,
  { maxSteps = 200, tolerance = 1e-6, signal, onStep }: MinimiseOptions = {},
): Promise<number> {
  let gradient = new Float64Array(parameters.length);
  let loss = objective(parameters, gradient);
  const moves: Move[] = [];
  const trial = new Float64Array(parameters.length);
  for (let count = 1; count <= maxSteps; count++) {
    await setImmediate();
    signal?.throwIfAborted();
    const direction = descent(gradient, moves);
    const slope = dot(gradient, direction);
    const nextGradient = new Float64Array(parameters.length);
    let nextLoss = Number.NaN;
    for (let size = 1; ; size /= 2) {
      if (!(slope < 0) || size < 2 ** -MOST_HALVINGS) return loss;
      trial.set(parameters);
      nextLoss = objective(addScaled(trial, size, direction), nextGradient.fill(0));
      if (nextLoss <= loss + SUFFICIENT_GAIN * size * slope) break;
    }
    const step = addScaled(trial.slice(), -1, parameters);
    const gradientChange = addScaled(nextGradient.slice(), -1, gradient);
    const curvature = dot(step, gradientChange);
    if (curvature > 0) moves.push({ step, gradientChange, curvature });
    if (moves.length > HISTORY) moves.shift();
    const gain = loss - nextLoss;
    parameters.set(trial);
    [loss, gradient] = [nextLoss, nextGradient];
    onStep?.(count, loss);
    if (gain <= tolerance * Math.abs(loss)) break;
  }
  return loss;
}

const [MEAN_DECAY, SQUARE_DECAY, EPSILON] = [0.9, 0.999, 1e-8];

/** AdamW, for minibatches, with PyTorch's constants. */
export class Adam {
  readonly #parameters: Float32Array | Float64Array;
  readonly #mean: Float64Array;
  readonly #square: Float64Array;
  readonly #weightDecay: number;
  #steps = 0;

  constructor(parameters: Float32Array | Float64Array, { weightDecay = 0 } = {}) {
    this.#parameters = parameters;
    this.#mean = new Float64Array(parameters.length);
    this.#square = new Float64Array(parameters.length);
    this.#weightDecay = weightDecay;
  }

  /** Moves the parameters, in place. */
  step(gradient: Float32Array | Float64Array, rate: number): void {
    const [parameters, mean, square] = [this.#parameters, this.#mean, this.#square];
    this.#steps++;
    const meanBias = 1 - MEAN_DECAY ** this.#steps;
    const squareBias = 1 - SQUARE_DECAY ** this.#steps;
    const kept = 1 - rate * this.#weightDecay;
    for (let i = 0; i < parameters.length; i++) {
      mean[i] = MEAN_DECAY * mean[i]! + (1 - MEAN_DECAY) * gradient[i]!;
      square[i] = SQUARE_DECAY * square[i]! + (1 - SQUARE_DECAY) * gradient[i]! ** 2;
      const move = mean[i]! / meanBias / (Math.sqrt(square[i]! / squareBias) + EPSILON);
      parameters[i] = kept * parameters[i]! - rate * move;
    }
  }
}
