// An empty folder outside the checkout, and commands that run in it as a user's would.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { text } from "node:stream/consumers";

const WINDOWS = process.platform === "win32";
/** What the installers' own launchers call. */
const BASICS = ["sh", "sed", "dirname", "uname", "readlink", "node", "npm"];

// `npm run` passes on this repository's settings and tools, which a user's install lacks.
const USER_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(path$|npm_(?!config_(registry|cafile)$))/i.test(name)),
);
const USER_PATH = process.env.PATH!.split(delimiter).filter((folder) => !folder.includes("node_modules"));

export class Project {
  readonly #scratch = realpathSync(mkdtempSync(join(tmpdir(), "steerbeam-install-")));
  readonly folder = join(this.#scratch, "project");
  readonly env: NodeJS.ProcessEnv = { ...USER_ENV, STEERBEAM_CACHE: this.beside("cache") };
  path = USER_PATH;

  constructor() {
    mkdirSync(this.folder);
    this.write("package.json", '{ "name": "project", "private": true }\n');
  }

  /** A path outside the project, which is removed with it. */
  beside(name: string): string {
    return join(this.#scratch, name);
  }

  write(name: string, content: string): void {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), content);
  }

  hideCompilers(): void {
    if (WINDOWS) {
      this.path = [dirname(process.execPath), join(process.env.SystemRoot!, "System32")];
      return;
    }
    const bin = this.beside("bin");
    mkdirSync(bin);
    for (const name of BASICS) {
      symlinkSync(this.path.map((folder) => join(folder, name)).find(existsSync)!, join(bin, name));
    }
    this.path = [bin];
  }

  /** Gives the standard output. A failure's message has both outputs. */
  async run(...[program, ...args]: string[]): Promise<string> {
    const options = { cwd: this.folder, env: { ...this.env, PATH: this.path.join(delimiter) } };
    // There, installers are batch files, which only the shell starts.
    const child = WINDOWS
      ? spawn([program, ...args.map((word) => `"${word}"`)].join(" "), { ...options, shell: true })
      : spawn(program!, args, options);
    child.stdin.end();
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    if (status === 0) return stdout;
    throw new Error(`${[program, ...args].join(" ")} failed in ${this.folder}:\n${stdout}${stderr}`);
  }

  /** Gives the path of the tarball of the package in `source`. */
  async pack(source: string): Promise<string> {
    const folder = mkdtempSync(this.beside("packed-"));
    const output = await this.run("npm", "pack", source, "--silent", "--ignore-scripts", "--pack-destination", folder);
    return join(folder, output.trim().split("\n").at(-1)!);
  }

  remove(): void {
    rmSync(this.#scratch, { recursive: true });
  }
}
