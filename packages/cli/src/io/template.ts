// Text with the fields of a row in it.

/** `{{` and `}}` stand for braces. */
const PLACEHOLDER = /\{\{|\}\}|\{([^{}]+)\}/g;

export const fieldsIn = (template: string): string[] =>
  [...template.matchAll(PLACEHOLDER)].flatMap(([, name]) => name ?? []);

export const fillTemplate = (template: string, textOf: (field: string) => string): string =>
  template.replace(PLACEHOLDER, (found, name?: string) => (name === undefined ? found[0]! : textOf(name)));
