import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { sourcesOfLines } from './bundle-lines';

const CLASS = /(?:([\w$]+) = )?\bclass(?: (?!extends\b)([\w$]+))?(?: extends [\w$.]+(?:\([^{}]*\))?)? \{$/;
const FUNCTION = /^ *(?:async )?function\*? ([\w$]+\d)\(/;
const FUNCTION_VALUE = /(?<= = |[:,?] |\(|\breturn )(?:async )?function\*? ([\w$]+\d)\(/;
const ENDS_STATEMENT = /[{};]$|^\s*\/\/|^$/;

/**
 * esbuild renames what would clash, so `Order.name` can become "Order2" or "_Order". This gives classes and functions
 * their names back, and keeps every line in its place.
 *
 * esbuild's own `keepNames` would put calls of a helper inside functions, which then fail wherever their text is run,
 * as by Puppeteer's `evaluate` (evanw/esbuild#2605).
 */
export function restoreNames(bundle: string, folder: string, inputs: readonly string[]): string {
  const lines = bundle.split('\n');
  const sources = sourcesOfLines(lines, inputs);
  const texts = new Map<string, string>();
  const naming = (target: string, given: string | undefined, file: string): string | undefined => {
    if (given === undefined || !/^_|\d$/.test(given)) return undefined;
    if (!texts.has(file)) texts.set(file, readSource(resolve(folder, file)));
    const name = originalName(given, texts.get(file)!);
    return name && `({}).constructor.defineProperty(${target}, "name", { value: "${name}", configurable: true });`;
  };
  return lines
    .map((line, index) => {
      const [, variable, own] = (line.endsWith('{') && line.includes('class ') && CLASS.exec(line)) || [];
      const ofClass = naming('this', own ?? variable, sources[index]);
      if (ofClass) return `${line} static { ${ofClass} }`;
      const declared = ENDS_STATEMENT.test(lines[index - 1] ?? '') ? FUNCTION.exec(line)?.[1] : undefined;
      const ofFunction = declared && naming(declared, declared, sources[index]);
      if (ofFunction) return `;${ofFunction}${line}`;
      if (!line.includes('function')) return line;
      // Where a function expression ends is not known here. An assignment to a setter needs only its start.
      return line.replace(FUNCTION_VALUE, (start, given: string) => {
        const ofValue = naming('f', given, sources[index]);
        return ofValue ? `({ set f(f) { if (f?.name === "${given}") ${ofValue} } }).f = ${start}` : start;
      });
    })
    .join('\n');
}

/** Some of a bundle's inputs, such as a glob, are no files. */
function readSource(path: string): string {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8') : '';
}

/** Nothing if the source has the name as it is. */
function originalName(given: string, source: string): string | undefined {
  const has = (before: string, name: string, after = ''): boolean =>
    new RegExp(String.raw`${before}(?<![\w$])${name.replaceAll('$', '\\$')}(?![\w$])${after}`).test(source);
  if (has('', given)) return undefined;
  for (const stem of [given, given.replace(/^_/, '')]) {
    for (let name = stem; ; name = name.slice(0, -1)) {
      if (has(String.raw`\b(?:class|function)[\s*]+`, name) || has('', name, String.raw`\s*=\s*class\b`)) return name;
      if (!/.\d$/.test(name)) break;
    }
  }
  return undefined;
}
