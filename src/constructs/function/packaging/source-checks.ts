import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { Asset, checkShippable } from './asset';
import { Files } from './code-package';
import { FileRules } from './left-out';
import { patternFor } from '../../../rules/git-ignore';
import { InputError, show } from '../../core/checks/checker';

const SOURCE_FILE = /\.([cm]?[jt]sx?|py)$/;
/** A framework finds these by itself, so no code of the user's names them. */
const BUILD_OUTPUT = /(^|\/)\.(next|nuxt|output|open-next|svelte-kit|medusa|mastra)\/$/;
/** PEP 263. */
const DECLARES_ENCODING = /^(.*\n)?[ \t\f]*#.*coding[:=]/;
const PYTHON_IMPORT = /^[ \t]*(?:from +[\w.]+ +)?import +(?:\([^)]*\)|.*)|\bimport_module\(.*/gm;

/** Adds the modules that are named like tests, such as ab_test.py, if the code imports them. */
export function withImportedModules(asset: Asset): Asset {
  const [files, locations] = [new Map(asset.files), new Map(asset.locations)];
  // A map visits what is added to it on the way, so this follows the imports to their end.
  for (const [path, content] of files) {
    if (!path.endsWith('.py') || path.includes('tests/') || posix.basename(path) === 'conftest.py') continue;
    const imported = new Set(content.toString().match(PYTHON_IMPORT)?.join(' ').match(/\w+/g));
    for (const module of asset.leftOut) {
      if (files.has(module) || !module.endsWith('.py') || !imported.has(posix.basename(module, '.py'))) continue;
      files.set(module, readFileSync(join(asset.folder, module)));
      locations.set(module, join(asset.folder, module));
      checkShippable(asset.rules, module, files.get(module)!);
    }
  }
  return { ...asset, files, locations, leftOut: asset.leftOut.filter((path) => !files.has(path)) };
}

/** Refuses code that names a file which is left out by default, unless `exclude` says that this is meant. */
export function checkNamesNoLeftOut({ leftOut, rules }: Pick<Asset, 'leftOut' | 'rules'>, sources: Files): void {
  const data = leftOut.filter((path) => !SOURCE_FILE.test(path));
  if (data.length === 0) return;
  const code = [...sources].filter(([path]) => SOURCE_FILE.test(path)).map(([, content]) => content.toString());
  const named = data.find((path) => {
    const end = path.endsWith('/') ? '/' : '';
    const quoted = new RegExp(`["'\`/]${posix.basename(path).replace(/\W/g, '\\$&')}["'\`${end}]`);
    return code.some((text) => quoted.test(text));
  });
  if (named !== undefined) throw leftOutError('The code names', named, rules);
  const built = data.find((path) => BUILD_OUTPUT.test(path));
  if (built !== undefined) throw leftOutError("The folder has a framework's build in", built, rules);
}

/** @param lead The words before the path. */
export function leftOutError(lead: string, path: string, rules: FileRules): InputError {
  const pattern = patternFor(path);
  const without = `If the code can do without it, set exclude: ${show([pattern])}.`;
  return new InputError(
    rules.objection(path, Buffer.alloc(0)) === undefined
      ? `${lead} ${show(path)}, which is left out. To ship it, set exclude: ${show([`!${pattern}`])}. ${without}`
      : `${lead} ${show(path)}, which is left out as it may hold credentials. Give them in \`env\` or Mount.secret(). ${without}`,
  );
}

/** @param code Matches the files that the runtime reads as code. */
export function checkEncodings(files: Files, code: RegExp): void {
  for (const [path, content] of [...files].filter(([name]) => code.test(name))) {
    const isPython = path.endsWith('.py');
    if (isUtf8(content) || (isPython && DECLARES_ENCODING.test(content.toString('latin1')))) continue;
    const effect = isPython ? 'Python will refuse it' : 'its characters beyond ASCII would be garbled';
    throw new InputError(`${show(path)} is not UTF-8, so ${effect}. Save it as UTF-8.`);
  }
}
