// One schema with all its parts: where each lies, whether it is well formed, and what its references name.
import { unescape as unescapeUri } from "node:querystring";
import { quote } from "../../../validate.js";
import type { Language } from "../language.js";
import { GRAMMAR_LIMITS, Meter, refuse } from "../limits.js";
import { matching } from "../regex.js";
import { FORM_OF, isPrimitive, isSchema, type Keywords, NEVER_ENFORCED, type Schema } from "./keywords.js";

interface Place {
  readonly number: number;
  readonly parent?: Place;
  readonly key?: string;
  /** What `#` means here, and its address. */
  readonly resource: object;
  readonly base: string;
  checked: boolean;
}

const ANNOTATION = /^(\$.*|id|const|title|description|default|definitions|examples)$/;

/** Stands in for the address of a schema that has none. */
const NOWHERE = "schema://local/";

const addressOf = (reference: string, base: string): string | undefined =>
  URL.canParse(reference, base) ? new URL(reference, base).href.replace(/#$/, "") : undefined;

export class SchemaDocument {
  readonly meter = new Meter("schema");
  readonly #places = new Map<object, Place>();
  readonly #byAddress = new Map<string, object>();
  readonly #patterns = new Map<string, Language>();
  #doubt: [Keywords, string] | undefined;

  constructor(readonly root: Schema) {
    if (!isSchema(root)) refuse("schema", `A schema is an object, true or false, but this is ${quote(root)}.`);
    if (typeof root === "boolean") return;
    const keys = Object.keys(root);
    if (keys.length > 0 && !keys.some((key) => FORM_OF.has(key) || NEVER_ENFORCED.has(key) || ANNOTATION.test(key))) {
      const example = '{"type": "object", "properties": {"name": {"type": "string"}}}';
      refuse("schema", `The schema has ${quote(keys)}, and no keyword of JSON Schema. Write it like ${example}.`);
    }
    this.#index(root, { resource: root, base: NOWHERE }, 0);
  }

  /** Equal for the same schemas in the same order. */
  keyOf(schemas: readonly Schema[]): string {
    return schemas.map((each) => (typeof each === "boolean" ? each : this.#placeOf(each).number)).join();
  }

  /** For a schema that the compiler made. It is trusted, and a message about it names the place of `origin`. */
  derived<Made extends Keywords>(made: Made, origin: Keywords): Made {
    this.#places.set(made, { ...this.#placeOf(origin), number: this.#places.size, checked: true });
    return made;
  }

  check(schema: Keywords): void {
    const place = this.#placeOf(schema);
    if (place.checked) return;
    for (const [keyword, value] of Object.entries(schema)) {
      if (NEVER_ENFORCED.has(keyword)) this.refuseUnenforced(schema, keyword);
      const form = FORM_OF.get(keyword);
      if (form && !form.check.safeParse(value).success) {
        this.refuse(schema, keyword, `must be ${form.wanted}, but is ${quote(value)}. Correct it.`);
      }
    }
    place.checked = true;
  }

  refuse(schema: Keywords, keyword: string, problem: string): never {
    const keys: string[] = [];
    for (let at = this.#placeOf(schema); at.parent; at = at.parent) keys.unshift(at.key!);
    const path = ["#", ...keys.map((key) => key.replaceAll("~", "~0").replaceAll("/", "~1"))].join("/");
    refuse("schema", `The schema's "${keyword}" at ${JSON.stringify(path)} ${problem}`);
  }

  refuseUnenforced(schema: Keywords, keyword: string): never {
    this.refuse(schema, keyword, "cannot be enforced. Remove it, and check it after generating.");
  }

  /** Notes that values which would break a keyword cannot all be written, where a schema asks for its opposite. */
  doubt(schema: Keywords, keyword: string): void {
    this.#doubt ??= [schema, keyword];
  }

  /** For a schema of which no value can be written. */
  refuseEmpty(): never {
    if (!this.#doubt) {
      const causes = "such as bounds that cross, or a required name that is not allowed";
      refuse("schema", `No value fits the schema: its keywords rule one another out, ${causes}. Correct it.`);
    }
    const fix = 'Use "anyOf", or give each branch a constant of its own.';
    this.refuse(...this.#doubt, `cannot be decided within "oneOf", "not" or "if". ${fix}`);
  }

  /** The strings in which a pattern finds a match. */
  matching(source: string, schema: Keywords, keyword: string): Language {
    if (!this.#patterns.has(source)) {
      const refusal = (problem: string) => this.refuse(schema, keyword, problem);
      this.#patterns.set(source, matching({ source, flags: "", whole: false }, this.meter, refusal));
    }
    return this.#patterns.get(source)!;
  }

  targetOf(schema: Keywords): Schema {
    const reference = schema.$ref!;
    const { resource, base } = this.#placeOf(schema);
    const [, before = "", pointer] = /^([^#]*)(?:#(\/.*)?$)?/s.exec(reference)!;
    const named = (text: string) => this.#byAddress.get(addressOf(text, base) ?? "");
    // Many schemas give their parts an `id`, and still mean the whole by `#`.
    const roots = before === "" ? [resource, this.root] : [named(before)];
    const found = /#[^/]/.test(reference) ? [named(reference)] : roots.map((root) => follow(root, pointer));
    const target = found.find(isSchema);
    if (target !== undefined) return target;
    const problem = roots[0]
      ? `names ${quote(reference)}, which is no schema in it. Correct it.`
      : `names ${quote(reference)}, and no file or URL is fetched. Copy that schema under "$defs".`;
    return this.refuse(schema, "$ref", problem);
  }

  /** What the compiler makes within a derived schema has no place of its own. */
  #placeOf(schema: object): Place {
    const known = this.#places.get(schema);
    if (known) return known;
    const place = { number: this.#places.size, resource: schema, base: NOWHERE, checked: true };
    this.#places.set(schema, place);
    return place;
  }

  #index(value: object, within: Omit<Place, "number" | "checked">, depth: number): void {
    if (depth > GRAMMAR_LIMITS.depth) this.meter.refuse("levels of nesting", GRAMMAR_LIMITS.depth);
    const { $id, id = $id, $anchor } = value as Record<string, unknown>;
    const own = typeof $id === "string" ? $id : id;
    const address = typeof own === "string" ? addressOf(own, within.base) : undefined;
    const isResource = address !== undefined && !address.includes("#") && !String(own).startsWith("#");
    const scope = isResource ? { resource: value, base: address } : { resource: within.resource, base: within.base };
    const place = { ...within, ...scope, number: this.#places.size, checked: false };
    this.#places.set(value, place);
    for (const each of [address, typeof $anchor === "string" && addressOf(`#${$anchor}`, scope.base)]) {
      if (each && !this.#byAddress.has(each)) this.#byAddress.set(each, value);
    }
    for (const [key, child] of Object.entries(value)) {
      if (!isPrimitive(child)) this.#index(child, { ...scope, parent: place, key }, depth + 1);
    }
  }
}

function follow(root: unknown, pointer = ""): unknown {
  const keyOf = (step: string) => unescapeUri(step).replaceAll("~1", "/").replaceAll("~0", "~");
  const child = (value: unknown, key: string) =>
    !isPrimitive(value) && Object.hasOwn(value as object, key) ? (value as Record<string, unknown>)[key] : undefined;
  return pointer.split("/").slice(1).map(keyOf).reduce(child, root);
}
