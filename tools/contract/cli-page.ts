// docs/cli.md, from the program's own definitions and the table of options.
import { optionsWhere } from "@steerbeam/decoding/options";
import type { Command, Option } from "commander";

const HEAD = `# Command line

<!-- Made from the program by \`npm run contract:update\`. Edit the flags' help, or tools/contract/cli-page.ts. -->

Every command takes \`--help\`, and \`steerbeam --version\` gives the version. Results go to stdout; progress, warnings and errors go
to stderr. The exit status is 0 when all is done, 1 when a row or the run failed, 2 for wrong usage, and 3 for a regression under
\`profile --compare\`. A flag that clashes with another, or has nothing to act on, is wrong usage. The exceptions serve
files whose rows differ: every search takes \`--seed\`, and with \`--input\` the flags that qualify phrases may find none.

The fields of each command's JSON are listed in [fields.txt](../tools/contract/reports/fields.txt).`;

const code = (text: string) => `\`${text}\``;
const row = (...cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const pathOf = (command: Command): string =>
  command.parent?.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
const leavesOf = (command: Command): Command[] =>
  command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command];

function rowOf({ flags, description, mandatory, argChoices, defaultValue }: Option): string {
  const range = optionsWhere(({ help }) => help === description)[0]?.[1].range;
  const facts = [
    mandatory && "**required**",
    argChoices?.map(code).join(", "),
    range && range[1] < 2 ** 30 && range.map((end) => end.toLocaleString("en")).join(" to "),
    description,
    defaultValue !== undefined && `default: ${defaultValue}`,
  ];
  return row(code(flags), facts.filter(Boolean).join("; "));
}

/** `described` has the command under which each row was first given. A later one only names that flag, unless it is required. */
function sectionOf(command: Command, described: Map<string, string>): string[] {
  const path = pathOf(command);
  const borrowed = new Map<string, string[]>();
  const rows: string[] = [];
  let group: string | undefined;
  for (const option of command.options) {
    const first = described.get(rowOf(option));
    if (first && !option.mandatory) {
      borrowed.set(first, [...(borrowed.get(first) ?? []), code(option.long!)]);
      continue;
    }
    described.set(rowOf(option), first ?? path);
    if (option.helpGroupHeading !== group) rows.push(row(`**${option.helpGroupHeading!.replace(/:$/, "")}**`, ""));
    group = option.helpGroupHeading;
    rows.push(rowOf(option));
  }
  const operands = command.registeredArguments.map(
    (argument) =>
      `${code(argument.required ? `<${argument.name()}>` : `[${argument.name()}]`)} is ${argument.description}.`,
  );
  return [
    `## ${path}`,
    [`${command.description().replace(/^./, (first) => first.toUpperCase())}.`, ...operands].join(" "),
    [row("flag", ""), row("---", "---"), ...rows].join("\n"),
    ...Array.from(borrowed, ([first, flags]) => `As for [${first}](#${first.replace(" ", "-")}): ${flags.join(", ")}.`),
  ];
}

function libraryOnly(): string[] {
  const rows = optionsWhere(({ type }) => type === "code").map(([name, { of, help }]) =>
    row(code(of === "structure" ? `structure.${name}` : name), help),
  );
  return ["## Library only", [row("option of `generate()`", ""), row("---", "---"), ...rows].join("\n")];
}

export function pageOf(program: Command): string {
  const described = new Map<string, string>();
  return `${[HEAD, ...leavesOf(program).flatMap((command) => sectionOf(command, described)), ...libraryOnly()].join("\n\n")}\n`;
}
