import { isCredential } from './credentials';

/** A variable of the shell that deploys. The generated code reads it too. */
export interface Variable {
  readonly name: string;
  /** Its value when it is not set at synth. */
  readonly fallback: string;
  readonly from: 'default' | 'environment' | 'nowhere';
  /** Whether the input changes its value, as `${NAME:0:7}` does. */
  readonly isTransformed?: boolean;
  /** Whether it is or has a credential. Its value is then not kept. */
  readonly isSecret?: boolean;
}

/** Text with variables in it. No part is empty. */
export type Template = ReadonlyArray<string | Variable>;

export type Environment = Readonly<Record<string, string | undefined>>;

/** Stands for text that only the user knows. It is valid in an image, a name and a host. */
export const REPLACE_ME = 'replace-me';

// Private-use characters, which YAML takes for plain text.
const MARKER = /\uE000(\d+)\uE001/;
const REFERENCE = /\$\{([A-Za-z_]\w*)((?:[^{}\n]|\{[^{}\n]*\})*)\}/;

export function textOf(template: Template): string {
  return template.map((part) => (typeof part === 'string' ? part : part.fallback)).join('');
}

export function variablesOf(template: Template): Variable[] {
  return template.filter((part) => typeof part !== 'string');
}

export function resolveVariable(name: string, environment: Environment, byDefault?: string): Variable {
  const value = Object.hasOwn(environment, name) ? environment[name] : undefined;
  if (isCredential(name, value || (byDefault ?? REPLACE_ME))) {
    return { name, fallback: REPLACE_ME, from: 'nowhere', isSecret: true };
  }
  if (value) return { name, fallback: value, from: 'environment' };
  return byDefault === undefined
    ? { name, fallback: REPLACE_ME, from: 'nowhere' }
    : { name, fallback: byDefault, from: 'default' };
}

/**
 * OpenFaaS substitutes `${NAME}` before it parses. Markers hold those places instead,
 * so that a value cannot change the file's structure and the variable survives the import.
 */
export class Substitution {
  private readonly variables: Variable[] = [];

  public constructor(private readonly environment: Environment) {}

  public mark(text: string): string {
    const pattern = new RegExp(`\\$\\$|${REFERENCE.source}`, 'g');
    return text.replace(pattern, (_, name: string | undefined, rest: string) => {
      if (name === undefined) return '$';
      const given = /^:?[-=](.*)$/.exec(rest)?.[1].replace(/^(["'])(.*)\1$/, '$2');
      const byDefault = given === undefined ? undefined : textOf(this.split(this.mark(given)));
      const isTransformed = rest !== '' && given === undefined && !/^:?\?/.test(rest);
      const count = this.variables.push({ ...resolveVariable(name, this.environment, byDefault), isTransformed });
      return `\uE000${count - 1}\uE001`;
    });
  }

  public split(marked: string): Template {
    return marked
      .split(MARKER)
      .map((part, index) => (index % 2 === 0 ? part : (this.variables[Number(part)] ?? '')))
      .filter((part) => part !== '');
  }
}
