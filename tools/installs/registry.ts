// A registry on loopback that has a release's packages, and sends a client to its usual one for all others.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, join } from "node:path";
import { addonFolder, PLATFORM } from "@steerbeam/core-native";
import { manifestOf } from "../staging/files.mjs";
import { inRoot } from "../support/paths.ts";
import type { Project } from "./project.ts";

/** Some installers refuse a version that is new. */
const PUBLISHED = "2020-01-01T00:00:00.000Z";
/** These are given this machine's addon too. An installer that does not know one libc from another takes the second. */
const OTHERS = ["darwin-x64", "linuxmusl-x64"];

/** Each package's tarball, by its folder. */
export type Release = ReadonlyMap<string, string>;

export async function packRelease(project: Project): Promise<Release> {
  const [addon, out] = [join(addonFolder, "steerbeam.node"), project.beside("release")];
  const platforms = [PLATFORM, ...OTHERS];
  for (const platform of platforms) {
    const flags = ["--platform", platform, "--addon", addon, "--out", project.beside(platform)];
    await project.run("node", inRoot("tools/platform-package.mjs"), ...flags);
  }
  const folders = platforms.map((platform) => project.beside(platform));
  await project.run("node", inRoot("tools/stage.mjs"), "--release", out, ...folders);
  const release = new Map<string, string>();
  for (const folder of [...folders, ...["steerbeam", "metrics", "wordnet"].map((name) => join(out, name))]) {
    release.set(folder, await project.pack(folder));
  }
  return release;
}

export async function serve(release: Release, upstream: string): Promise<{ url: string } & Disposable> {
  const answers = new Map<string, string | Buffer>();
  const server = createServer(({ url: path = "" }, response) => {
    const answer = answers.get(decodeURIComponent(path));
    if (answer) response.setHeader("content-type", `application/${Buffer.isBuffer(answer) ? "gzip" : "json"}`);
    else if (/^\/@?steerbeam|^\/-\//.test(path)) response.writeHead(404);
    else response.writeHead(302, { location: upstream.replace(/\/$/, "") + path });
    response.end(answer);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  for (const [folder, tarball] of release) {
    const [manifest, bytes] = [manifestOf(folder), readFileSync(tarball)];
    const { name, version } = manifest;
    const path = `/${name}/-/${basename(name)}-${version}.tgz`;
    const dist = { tarball: url + path, integrity: `sha512-${createHash("sha512").update(bytes).digest("base64")}` };
    const [versions, time] = [{ [version]: { ...manifest, dist } }, { [version]: PUBLISHED }];
    answers
      .set(path, bytes)
      .set(`/${name}`, JSON.stringify({ name, "dist-tags": { latest: version }, versions, time }));
  }
  return { url, [Symbol.dispose]: () => server.close().closeAllConnections() };
}
