import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { textOfFile } from './text-file';
import { Requirement, RequirementsList } from '../../../contract/image-build';
import { normalizedName } from '../../../rules/pip';
import { InputError, show } from '../../core/checks/checker';

const PINNED = /^[A-Za-z0-9][\w.-]*\s*(\[[\w\s,.-]*\])?\s*===?\s*[\w.!+-]+$/;
const SOURCE_OPTION =
  /^(-i|-f|--(index-url|extra-index-url|find-links|trusted-host))[\s=]|^--(no-index|require-hashes|pre|prefer-binary)$/;
/** Only wheels are ever taken, and pip's features change nothing for packages that are pinned. */
const IMPLIED_OPTION = /^--(only-binary|use-feature)[\s=]/;

interface Line {
  readonly text: string;
  readonly place: string;
  /** An absolute path. */
  readonly file: string;
  /** It came by `-c`, so it pins a package and does not ask for it. */
  readonly isConstraint: boolean;
}

/**
 * Reads a requirements file and those that it includes, and refuses whatever could install differently tomorrow.
 *
 * @param shipped The folder that is shipped as code. `uv export` and `pip freeze` list its project, as `-e .`.
 */
export function readRequirements(
  file: string,
  leftOut?: RegExp,
  shipped?: string,
): RequirementsList & { lists: string[] } {
  const lines = readLines(file, false, []);
  const pins = new Map(
    lines
      .map(({ text, isConstraint }) => (isConstraint ? /^([\w.-]+)\s*(===?\s*[\w.!+-]+)/.exec(text) : null))
      .flatMap((pin) => (pin === null ? [] : [[normalizedName(pin[1]), pin[2]] as const])),
  );
  const list = { options: [] as string[], requirements: [] as Requirement[] };
  for (const { text, place, file: source, isConstraint } of lines) {
    const folder = dirname(source);
    const links = /^(?:-f|--find-links)[\s=]+(?!\w+:\/\/)(.+)$/.exec(text);
    if (links !== null) {
      list.options.push(`--find-links ${JSON.stringify(resolve(folder, links[1].replace(/^(["'])(.*)\1$/, '$2')))}`);
    } else if (SOURCE_OPTION.test(text)) {
      list.options.push(text);
    } else if (!isConstraint && !IMPLIED_OPTION.test(text) && !leftOut?.test(text)) {
      const project = projectOf(text, folder);
      if (project === undefined) list.requirements.push(parseRequirement(withPin(text, pins), place, folder));
      else checkIsShipped(project, shipped, place);
    }
  }
  return { ...list, lists: [...new Set(lines.map((line) => line.file))] };
}

/** The folder that a line such as `-e .` installs. */
function projectOf(text: string, folder: string): string | undefined {
  const path = /^(?:(?:-e|--editable)[\s=]*(?:file:(?:\/\/)?)?|(?=[./]))([^;[]+)/.exec(text)?.[1].trim();
  if (path === undefined || !statSync(resolve(folder, path), { throwIfNoEntry: false })?.isDirectory()) {
    return undefined;
  }
  return realpathSync(resolve(folder, path));
}

function checkIsShipped(project: string, shipped: string | undefined, place: string): void {
  if (shipped === project || shipped === join(project, 'src')) return;
  throw new InputError(
    `${place} installs the folder ${show(relative('.', project) || '.')}, and only wheels are shipped. ` +
      'Make its wheel with `pip wheel --no-deps`, and list that file. ' +
      "If the function's own code is all that it needs from there, remove the line, as `uv export --no-emit-project` does.",
  );
}

function readLines(file: string, isConstraint: boolean, including: readonly string[]): Line[] {
  return logicalLines(readText(file)).flatMap(({ text, number }) => {
    const place = `${relative('.', file)}:${number}`;
    const [, option, name] = /^(-r|--requirement|-c|--constraint)[\s=]*(.+)$/.exec(text) ?? [];
    if (option === undefined) return { text, place, file: resolve(file), isConstraint };
    if (name.includes('://')) {
      throw new InputError(
        `${place} includes a list from an address, which could change. Download it, and name the file.`,
      );
    }
    const [path, chain] = [resolve(dirname(file), name), [...including, resolve(file)]];
    if (chain.includes(path)) {
      throw new InputError(`${place} includes ${show(name)}, which leads back to itself. Remove that line.`);
    }
    return readLines(path, /^--?c/.test(option), chain);
  });
}

/** A package that is named with no version takes that of its constraint. */
function withPin(text: string, pins: ReadonlyMap<string, string>): string {
  return text.replace(
    /^([\w.-]+)\s*(\[[^\]]*\])?(?=\s*(;|$))/,
    (bare, name: string) => bare + (pins.get(normalizedName(name)) ?? ''),
  );
}

function parseRequirement(text: string, place: string, folder: string): Requirement {
  // The line is not shown, as any part of an address may be a token.
  if (text.includes('://')) {
    throw new InputError(
      `${place} has an address, so it is not pinned. Write each package as name==version, and its index on a line of its own.`,
    );
  }
  const [, specifier, marker, hashes = ''] = /^(.*?)\s*(?:;\s*(.*?))?(\s+--hash.*)?$/.exec(text)!;
  if (PINNED.test(specifier)) {
    return { place, specifier, marker, hashes };
  }
  if (specifier.endsWith('.whl')) {
    return { place, specifier: resolve(folder, specifier), marker, hashes };
  }
  const option = /^(?!-e\b|--editable)--?[\w-]+/.exec(specifier)?.[0];
  if (option !== undefined) {
    throw new InputError(
      `${place} has the option ${option}, which does not apply: only wheels are shipped. Remove it.`,
    );
  }
  throw new InputError(
    `${place} has ${show(specifier)}, which is not pinned. Write each package as name==version, as \`pip freeze\` does.`,
  );
}

function readText(file: string): string {
  try {
    return textOfFile(file, readFileSync(file));
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(
      `The requirements file ${show(relative('.', file))} cannot be read (${(error as NodeJS.ErrnoException).code}).`,
    );
  }
}

function logicalLines(content: string): Array<{ text: string; number: number }> {
  const lines: Array<{ text: string; number: number }> = [];
  let continues = false;
  content.split(/\r\n|\r|\n/).forEach((line, index) => {
    const code = line.replace(/(^|\s)#.*/, '').trim();
    const text = code.replace(/\\$/, '');
    if (continues) {
      lines[lines.length - 1].text += ` ${text}`;
    } else {
      lines.push({ text, number: index + 1 });
    }
    continues = code.endsWith('\\');
  });
  return lines.map(({ text, number }) => ({ text: text.trim(), number })).filter(({ text }) => text !== '');
}
