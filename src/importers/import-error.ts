import type { Place } from './input/field';

/** Input that cannot be imported at all. Its message is all that the user needs. */
export class ImportError extends Error {
  public override readonly name: string = 'ImportError';
}

/** A file that must be rendered before it is YAML. */
export class TemplateError extends ImportError {
  public constructor(public readonly place: Place) {
    super(
      `${place.file.path}:${place.line}: this looks like a template. Quote the value, or render the file first, as with \`helm template\`.`,
    );
  }
}
