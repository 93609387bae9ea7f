// The strings that some keywords allow.
import { ANY_TEXT, atLeast, codesOf, complement, holds, intersection, type Language, oneOfTexts } from "../language.js";
import { spansOf } from "../spans.js";
import type { SchemaDocument } from "./document.js";
import { languageOfFormat, UNENFORCED_FORMATS } from "./formats.js";
import { UNLIKE } from "./keywords.js";
import { type Alternative, countsOf, exceptionsOf, listedIn } from "./merged.js";

const isString = (value: unknown) => typeof value === "string";

export class Strings {
  readonly least: number;
  /** A matcher counts up to this by itself, so it is no part of the language. */
  readonly most: number;
  /** Where they are listed: those that meet the other keywords. */
  readonly listed: readonly string[] | undefined;
  /** Equal for the same language. */
  readonly key: string;
  readonly #filters: Language[] = [];
  readonly #fromSource: boolean;

  constructor(
    parts: Alternative,
    private readonly document: SchemaDocument,
    private readonly source: string,
  ) {
    const { meter } = document;
    ({ least: this.least, most: this.most } = countsOf(parts, "Length"));
    const names: unknown[] = [];
    const add = (language: Language | undefined, ...name: unknown[]) => {
      if (language) [this.#filters[names.length], names[names.length]] = [language, name];
    };
    for (const part of parts) {
      const { pattern, format = "", [UNLIKE]: other } = part;
      if (UNENFORCED_FORMATS.includes(format)) document.refuseUnenforced(part, "format");
      add(languageOfFormat(format), "format", format);
      if (pattern !== undefined) add(document.matching(pattern, part, "pattern"), "like", pattern);
      if (other) add(complement(document.matching(other.pattern!, other, "pattern"), meter), "unlike", other.pattern);
    }
    const except = exceptionsOf(parts).filter(isString);
    if (except.length > 0) add(complement(oneOfTexts(except, meter), meter), "except", except);
    this.#fromSource = parts.some((part) => part["x-from-source"]);
    this.listed = listedIn(parts)
      ?.filter(isString)
      .filter((text) => this.#fits(text));
    this.key = JSON.stringify([this.#fromSource, this.listed ?? [this.least, names]]);
    meter.spend(this.key.length);
  }

  /** Leaves the source out of account. */
  allows(text: string): boolean {
    return this.listed?.includes(text) ?? this.#fits(text);
  }

  /** Of those that are also in `within`. */
  language(within = ANY_TEXT): Language {
    const { meter } = this.document;
    const own = this.listed ? [oneOfTexts(this.listed, meter)] : [...this.#filters, atLeast(this.least, meter)];
    const all = [within, ...own].reduce((a, b) => intersection(a, b, meter));
    return this.#fromSource ? intersection(spansOf(this.source), all, meter) : all;
  }

  #fits(text: string): boolean {
    const { length } = codesOf(text);
    this.document.meter.spend(length * (1 + this.#filters.length));
    return length >= this.least && length <= this.most && this.#filters.every((filter) => holds(filter, text));
  }
}
