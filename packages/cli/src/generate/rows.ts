// Turns an input row into a request: the model's prompt and the row's controls.
import { SteerbeamError } from "@steerbeam/metrics";
import { refuseUsage } from "../exit.js";
import { termsOfCell } from "../glossary/cell.js";
import { columnOf, SOURCE } from "../io/columns.js";
import type { Row } from "../io/entry.js";
import { asText, listField } from "../io/fields.js";
import { fieldOf, isBlank, refuseRow, textOf } from "../io/row-text.js";
import { fieldsIn, fillTemplate } from "../io/template.js";
import { type Controls, controlsOf, type GenerationFlags, shapesOf } from "./flags.js";
import { lastUserText, messagesOfCell } from "./messages.js";
import { planInPrompt, splitPlan } from "./plan-source.js";
import { SHAPE_OF_CELL } from "./shapes.js";

export interface Request {
  readonly row: Row;
  /** The text for the model. */
  readonly source: string;
  /** The row's own source, before the template and without its plan. */
  readonly body?: string;
  /** Those that the row sets. */
  readonly controls: Controls;
}

/** Far more than any model reads. A glossary, an extractor and grounding do read it all. */
const MAX_SOURCE = 4_000_000;
const CONTROLS = ["require", "forbid", "structure"] as const;
/** These are read only where --map names their field. */
const OF_CELL = { glossary: termsOfCell, messages: messagesOfCell, ...SHAPE_OF_CELL };
const MAPPABLE: readonly string[] = [...CONTROLS, ...Object.keys(OF_CELL), "id"];

function parseMap(entries: readonly string[]): Map<string, string> {
  return new Map(
    entries.map((entry) => {
      const [, control = "", field = ""] = /^([^=]+)=(.+)$/s.exec(entry) ?? [];
      if (!MAPPABLE.includes(control)) {
        refuseUsage(`--map ${entry} is not understood. Write CONTROL=FIELD, with one of ${MAPPABLE.join(", ")}.`);
      }
      return [control, field];
    }),
  );
}

/** A template's own words would hide that there is nothing to work on. */
function refuseEmpty(): never {
  throw new SteerbeamError("EMPTY_SOURCE", "The source is empty. Give the model some text.");
}

export class RowReader {
  readonly #flags: GenerationFlags;
  readonly #template: string;
  readonly #placeholders: readonly string[];
  /** The template's one field, where the text must be told from the prompt around it. */
  readonly #only: string | undefined;
  readonly #map: Map<string, string>;

  constructor(flags: GenerationFlags) {
    this.#flags = flags;
    this.#template = flags.template ?? "{source}";
    this.#placeholders = fieldsIn(this.#template);
    if (this.#placeholders.length === 0) {
      refuseUsage('--template names no field, so it would ignore the input. Write it like "summarize: {source}".');
    }
    const fields = new Set(this.#placeholders);
    const inPieces = flags.to !== undefined || flags.by === "sentence" || Boolean(flags.protect);
    if (inPieces && !fields.has("source") && fields.size > 1) {
      refuseUsage("--template has several fields. Write the one to translate as {source}, and name it with --field.");
    }
    this.#only = inPieces && !fields.has("source") ? this.#placeholders[0] : undefined;
    this.#map = parseMap(flags.map ?? []);
    if (this.#map.has("messages") && (flags.template ?? flags.field) !== undefined) {
      refuseUsage("With --map messages, they are the source. Remove --template and --field.");
    }
  }

  /** The fields that the flags name. */
  get names(): (string | undefined)[] {
    return [this.#flags.field, ...this.#map.values(), ...this.#placeholders];
  }

  id(row: Row): unknown {
    const id = this.#mapped(row, "id");
    return isBlank(id) ? undefined : id;
  }

  request(row: Row): Request {
    if (this.#map.has("messages")) {
      const controls = this.#controls(row);
      const source = lastUserText(controls.messages ?? refuseEmpty());
      return { row, source, body: source, controls };
    }
    const { body, plan } = this.#source(row);
    const controls: Controls = { ...(plan && { structure: plan }), ...this.#controls(row) };
    let length = 0;
    const fields: string[] = [];
    const source = fillTemplate(this.#template, (name) => {
      const text = name === "source" ? body! : this.#filling(row, name, controls);
      length += text.length;
      if (name !== "structure" && (name !== "schema" || name in row)) fields.push(text);
      if (length > MAX_SOURCE) {
        const limit = `the limit of ${MAX_SOURCE.toLocaleString("en")} characters`;
        throw new SteerbeamError("ROW_TOO_LARGE", `The source is over ${limit}. Split it.`);
      }
      return text;
    });
    if (fields.length > 0 && fields.every(isBlank)) refuseEmpty();
    return { row, source, body: this.#only === undefined ? body : fields[0], controls };
  }

  #source(row: Row): { body?: string; plan?: string[] } {
    const { field } = this.#flags;
    const needed = this.#placeholders.includes("source");
    const name =
      needed || field !== undefined ? columnOf(row, SOURCE, field) : SOURCE.names.find((each) => each in row);
    if (name === undefined || (!needed && typeof asText(row[name]) !== "string")) return {};
    const split = splitPlan(textOf(row, name), this.#flags);
    if (needed && isBlank(split.body)) refuseEmpty();
    return split;
  }

  #filling(row: Row, name: string, controls: Controls): string {
    if (name === "schema" && (this.#map.get(name) === name || !(name in row))) {
      const { schema } = { ...shapesOf(this.#flags), ...controls };
      if (schema !== undefined) return JSON.stringify(schema);
    }
    if (name !== "structure") return textOf(row, fieldOf(row, name, "Check --template."));
    const plan = controls.structure ?? controlsOf(this.#flags).structure;
    if (plan?.length && plan.every((label) => typeof label === "string")) return planInPrompt(plan, this.#flags);
    return refuseRow("The template has {structure}, but the row has no plan. Add a structure field, or --structure.");
  }

  /** An empty list switches a flag's control off; a blank leaves it in force. */
  #controls(row: Row): Controls {
    const entries = CONTROLS.flatMap((control): [string, unknown][] => {
      const value = this.#mapped(row, control);
      return isBlank(value) ? [] : [[control, listField(value, this.#map.get(control) ?? control)]];
    });
    for (const [control, read] of Object.entries(OF_CELL)) {
      const cell = this.#map.has(control) ? this.#mapped(row, control) : undefined;
      if (!isBlank(cell)) entries.push([control, read(cell, this.#map.get(control)!)]);
    }
    return Object.fromEntries(entries);
  }

  #mapped(row: Row, control: string): unknown {
    const name = this.#map.get(control);
    return row[name === undefined ? control : fieldOf(row, name, "Check --map.")];
  }
}
