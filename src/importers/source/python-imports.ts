import { posix } from 'node:path';
import { isStandardModule, pythonCodeOf } from '../../rules/python-modules';

/** Only an import that is not indented is sure to run, and to stop the pod if it fails. */
const IMPORT = /^(?:from +([\w.]+) +)?import +(\([^)]*\)|[^\n;]*)/gm;

export interface PythonImports {
  /** Those from outside the folder and Python, each with the members that are taken, such as `http.CloudEvent`. */
  readonly packages: ReadonlyMap<string, readonly string[]>;
  /** Of all the files that are loaded, without comments. */
  readonly code: string;
}

/** What loading the entry imports. */
export function tracePythonImports(contents: ReadonlyMap<string, Buffer>, entry: string): PythonImports {
  const sources = [...contents.keys()].filter((path) => path.endsWith('.py'));
  // OpenFaaS makes the folder itself the package `function`.
  const own = new Set(['function', ...sources.flatMap((path) => path.replace(/\.py$/, '').split('/'))]);
  const packages = new Map<string, string[]>();
  const reached = new Set([entry]);
  let code = '';
  for (const path of reached) {
    const text = pythonCodeOf(contents.get(path)!.toString());
    code += `${text}\n`;
    for (const [, from, list] of text.matchAll(IMPORT)) {
      const names = list.split(',').flatMap((item) => /[\w.]+/.exec(item) ?? []);
      for (const module of from === undefined ? names : [from]) {
        const [top, ...inner] = module.split('.');
        const used = from === undefined ? membersUsed(text, module) : names;
        const members = used.map((name) => [...inner, name].join('.'));
        if (top === '' || own.has(top)) {
          const parts = [...module.split('.'), ...(from === undefined ? [] : names)];
          sources.filter((source) => parts.includes(moduleName(source))).forEach((source) => reached.add(source));
        } else if (!isStandardModule(top)) {
          packages.set(top, [...(packages.get(top) ?? []), ...members]);
        }
      }
    }
  }
  return { packages, code };
}

function membersUsed(text: string, module: string): string[] {
  const use = new RegExp(String.raw`(?<![\w.]|from +|import +)${module.replaceAll('.', '\\.')}\.(\w+)`, 'g');
  return [...text.matchAll(use)].map(([, name]) => name);
}

function moduleName(path: string): string {
  return posix.basename(path.replace(/(\/__init__)?\.py$/, ''));
}
