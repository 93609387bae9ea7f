// Time by operator in the decoder's step and in the encoder, from the traces that ONNX Runtime's profiler writes.
import { readdir, readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

export interface OperatorTime {
  /** `attention`, `feed-forward`, `output`, `norm` or `embedding`. */
  readonly group: string;
  readonly operator: string;
  /** Of the time in all operators. */
  readonly share: number;
}

interface TraceEvent {
  readonly cat: string;
  /** A node's starts with its group. */
  readonly name: string;
  readonly dur: number;
  readonly args: { readonly op_name?: string; readonly output_size?: string };
}

const groupOf = ({ name }: TraceEvent): string => (name.includes("/") ? name.slice(0, name.indexOf("/")) : "runtime");

/** The nodes of each run. Events are written as they end, so a run's own follows its nodes'. */
function runsOf(trace: readonly TraceEvent[]): TraceEvent[][] {
  const runs: TraceEvent[][] = [[]];
  for (const event of trace) {
    if (event.name === "model_run") runs.push([]);
    else if (event.cat === "Node" && event.name.endsWith("_kernel_time")) runs.at(-1)!.push(event);
  }
  return runs.filter((nodes) => nodes.length > 0);
}

/** The portable runtime reads a prompt with the step's graph too, but asks for no logits. */
function isStep(nodes: readonly TraceEvent[]): boolean {
  return Number(nodes.findLast((node) => groupOf(node) === "output")?.args.output_size) > 0;
}

/** The slowest first. */
function timesOf(runs: readonly TraceEvent[][]): OperatorTime[] {
  // The first run also pages the weights in.
  const nodes = runs.slice(runs.length > 1 ? 1 : 0).flat();
  const total = nodes.reduce((sum, { dur }) => sum + dur, 0) || 1;
  const times = new Map<string, OperatorTime>();
  for (const node of nodes) {
    const [group, operator] = [groupOf(node), node.args.op_name ?? node.name];
    const key = `${group}/${operator}`;
    times.set(key, { group, operator, share: (times.get(key)?.share ?? 0) + node.dur / total });
  }
  return [...times.values()].sort((a, b) => b.share - a.share);
}

/**
 * `encoder` is for the pass over a source or a prompt. Call it once the model that was loaded with `profilePrefix` is
 * disposed of.
 */
export async function readOperatorTimes(profilePrefix: string): Promise<Record<"step" | "encoder", OperatorTime[]>> {
  const folder = dirname(profilePrefix);
  const files = await readdir(folder);
  const runsIn = async (graph: string) => {
    const file = files.find((name) => name.startsWith(`${basename(profilePrefix)}-${graph}`));
    return file === undefined ? [] : runsOf(JSON.parse(await readFile(join(folder, file), "utf8")) as TraceEvent[]);
  };
  return { step: timesOf((await runsIn("step")).filter(isStep)), encoder: timesOf(await runsIn("sequence")) };
}
