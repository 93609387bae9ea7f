// From a row of the input to what is asked of the model.
import { SteerbeamError } from "@steerbeam/metrics";
import { listField } from "../io/fields.js";
import { type Controls, type GenerationFlags, refuseUsage } from "./flags.js";

export type Row = Readonly<Record<string, unknown>>;

const CONTROLS = ["require", "forbid", "structure"] as const;
const MAPPABLE: readonly string[] = [...CONTROLS, "id"];
const PLACEHOLDER = /\{\{|\}\}|\{([^{}]+)\}/g;

function refuseRow(message: string): never {
  throw new SteerbeamError("INVALID_ROW", message);
}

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

function fieldOf(row: Row, name: string, advice: string): unknown {
  if (Object.hasOwn(row, name)) return row[name];
  return refuseRow(`The row has no field "${name}", only: ${Object.keys(row).join(", ")}. ${advice}`);
}

export class RowReader {
  readonly #field: string | undefined;
  readonly #template: string | undefined;
  readonly #map: Map<string, string>;

  constructor({ field, template, map = [] }: GenerationFlags) {
    if (template !== undefined && ![...template.matchAll(PLACEHOLDER)].some(([, name]) => name)) {
      refuseUsage('--template names no field, so it would ignore the input. Write it like "summarize: {source}".');
    }
    this.#field = field;
    this.#template = template;
    this.#map = parseMap(map);
  }

  id(row: Row): unknown {
    const mapped = this.#map.get("id");
    return mapped === undefined ? row.id : fieldOf(row, mapped, "Check --map.");
  }

  /** The text for the model, with the template filled in. `{{` and `}}` stand for braces. */
  source(row: Row): string {
    if (this.#template === undefined) return this.#text(row, "source");
    return this.#template.replace(PLACEHOLDER, (found, name?: string) => (name ? this.#text(row, name) : found[0]!));
  }

  /** The controls that the row sets. An empty list switches a flag's control off; a blank leaves it in force. */
  controls(row: Row): Controls {
    const entries = CONTROLS.flatMap((control) => {
      const mapped = this.#map.get(control);
      const value = mapped === undefined ? row[control] : fieldOf(row, mapped, "Check --map.");
      const blank = value === undefined || value === null || (typeof value === "string" && value.trim() === "");
      return blank ? [] : [[control, listField(value, mapped ?? control)]];
    });
    return Object.fromEntries(entries);
  }

  #text(row: Row, placeholder: string): string {
    const isSource = placeholder === "source";
    const usual = Object.hasOwn(row, "source") || !Object.hasOwn(row, "text") ? "source" : "text";
    const name = isSource ? (this.#field ?? usual) : placeholder;
    const value = fieldOf(row, name, isSource ? "Name the source's field with --field." : "Check --template.");
    const parts = [value].flat();
    if (!parts.every((part) => typeof part === "string" || typeof part === "number")) {
      refuseRow(`The field "${name}" must be text, but is ${JSON.stringify(value).slice(0, 60)}.`);
    }
    const text = parts.join(", ");
    // A template's own words would hide that there is nothing to work on.
    if (isSource && text.trim() === "") {
      throw new SteerbeamError("EMPTY_SOURCE", "The source is empty. Give the model some text.");
    }
    return text;
  }
}
