// This repository's last commit, at a git URL on loopback. Yarn takes no `file:` URL for one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { inRoot } from "../support/paths.ts";
import type { Project } from "./project.ts";

export async function serveRepository(project: Project): Promise<{ url: string } & Disposable> {
  const copy = project.beside("steerbeam.git");
  await project.run("git", "clone", "--bare", inRoot(), copy);
  const commit = (await project.run("git", "-C", copy, "rev-parse", "HEAD")).trim();
  const daemon = ["daemon", "--inetd", "--export-all", `--base-path=${project.beside("")}`, copy];
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    spawn("git", daemon, { stdio: [socket, socket, "ignore"] }).on("exit", () => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return { url: `git://127.0.0.1:${port}/steerbeam.git#${commit}`, [Symbol.dispose]: () => void server.close() };
}
