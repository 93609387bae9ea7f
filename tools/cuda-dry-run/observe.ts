// What the stand-in and ONNX Runtime's profiler saw.
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** The bytes that the provider copies during `work`, by direction, the most memory that it holds, and its launches. */
export async function during(work: () => Promise<unknown>) {
  writeFileSync(process.env.STAND_IN_LOG!, "");
  await work();
  const bytes = [0, 0, 0, 0, 0, 0];
  for (const [, kind, size] of readFileSync(process.env.STAND_IN_LOG!, "utf8").matchAll(/(\d) (\d+)/g)) {
    bytes[Number(kind)] = kind === "4" ? Math.max(bytes[4]!, Number(size)) : bytes[Number(kind)]! + Number(size);
  }
  return { toDevice: bytes[1]!, toHost: bytes[2]!, withinDevice: bytes[3]!, peak: bytes[4]!, kernels: bytes[5]! };
}

export interface NodeEvent {
  readonly name: string;
  readonly args: { readonly provider: string; readonly op_name: string; readonly output_size: string };
}

/** `read` gives the nodes of each run of the graphs whose names match, once the model is disposed of. */
export function tracing() {
  const folder = mkdtempSync(join(tmpdir(), "traces-"));
  return {
    profilePrefix: join(folder, "trace"),
    read(graphs = /./): NodeEvent[][] {
      const runs: NodeEvent[][] = [[]];
      for (const file of readdirSync(folder).filter((name) => graphs.test(name))) {
        for (const event of JSON.parse(readFileSync(join(folder, file), "utf8")) as NodeEvent[]) {
          if (event.name === "model_run") runs.push([]);
          else if (event.name.endsWith("_kernel_time")) runs.at(-1)!.push(event);
        }
      }
      return runs.slice(0, -1);
    },
  };
}
