import { existsSync, realpathSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { Asset } from './asset';
import { CodePackage } from './code-package';
import { Convention } from './convention';
import { foldersUp } from './npm/project';
import { readPackageList, REQUIREMENTS } from './python-project/package-list';
import { dependenciesOf, PYPROJECT } from './python-project/pyproject';
import { packageRequirements, RequirementsOptions } from './python-wheels';
import { checkEncodings } from './source-checks';
import { textOfFile } from './text-file';
import { webAppHint } from './web-app-hint';
import { isStandardModule, pythonCodeOf } from '../../../rules/python-modules';
import { InputError, show } from '../../core/checks/checker';

const IMPORT = /^[ \t]*(?:from +([\w.]+) +import\b|import +([^\n;]*))/gm;

interface PythonOptions extends RequirementsOptions {
  readonly convention: Convention;
  readonly requirements?: string;
}

export function packageInlinePython(text: string, convention: Convention): CodePackage {
  const handler = findHandler('The inline code', text, convention);
  return { entry: 'handler.py', handler, files: new Map([['handler.py', Buffer.from(dedent(text))]]) };
}

export function packagePythonAsset(asset: Asset, { convention, requirements, ...options }: PythonOptions): CodePackage {
  if (!asset.entry.endsWith('.py')) {
    throw new InputError(`${show(asset.entry)} is not Python. Use a \`runtime\` that fits it.`);
  }
  const handler = findHandler(show(asset.entry), asset.files.get(asset.entry)!.toString(), convention);
  if (requirements !== undefined && !existsSync(requirements)) {
    throw new InputError(
      `\`requirements\` is ${show(requirements)}, which does not exist. Give a path relative to where the app runs.`,
    );
  }

  checkEncodings(asset.files, /\.py$/);

  const list = readPackageList(asset, {
    requirements,
    pythonVersion: options.pythonVersion,
    leftOut: convention.replaces,
  });
  if (list === undefined && requirements === undefined) checkNeedsNoList(asset, convention);
  const read = new Set<string | undefined>(list?.lists.map((path) => realpathSync(path)));
  // Wheels are shipped unpacked.
  const files = new Map(
    [...asset.files].filter(
      ([path, content]) => !path.endsWith('.whl') && !read.has(asset.locations.get(path)) && !isPipList(path, content),
    ),
  );
  return { entry: asset.entry, handler, files, ...(list && packageRequirements(list, options)) };
}

/** A list beside a single file, or a project above the asset, may be another's. So it is not taken unasked. */
function checkNeedsNoList(asset: Asset, { replaces }: Convention): void {
  const { entry, files } = asset;
  const own = new Set([
    basename(asset.folder),
    ...[...files.keys()].flatMap((path) => path.replace(/\.py$/, '').split('/')),
  ]);
  const imports = [...pythonCodeOf(files.get(entry)!.toString()).matchAll(IMPORT)];
  const needed = imports
    .flatMap(([, from, names]) => from ?? names.split(','))
    .map((name) => /\w*/.exec(name.trim())![0])
    .find(
      (name) =>
        !['', 'cdk8s_fn'].includes(name) &&
        !isStandardModule(name) &&
        !(asset.isFolder && own.has(name)) &&
        !replaces?.test(name),
    );
  const list = needed && nearbyList(asset);
  if (!list) return;
  const [name, path] = [basename(list), relative('.', list)];
  const isBeside = list === join(asset.folder, name);
  throw new InputError(
    `${show(entry)} imports ${show(needed)}, and would be shipped without the packages of the ${name} ${isBeside ? 'beside' : 'above'} it. ` +
      `Give Code.fromAsset() ${isBeside ? 'the' : 'that'} folder, or requirements: ${show(path)}. ` +
      `If the image has the packages, set exclude: ${show([name])}.`,
  );
}

function nearbyList({ folder, rules }: Asset): string | undefined {
  if (existsSync(join(folder, REQUIREMENTS)) && !rules.isExcluded(REQUIREMENTS)) return join(folder, REQUIREMENTS);
  if (rules.isExcluded(PYPROJECT)) return undefined;
  const project = foldersUp(folder).find((above) => [PYPROJECT, '.git'].some((name) => existsSync(join(above, name))));
  return project !== undefined && dependenciesOf(project).length > 0 ? join(project, PYPROJECT) : undefined;
}

/** The folder's own list has done its work. Another goes only if it names an address, which may hold a password. */
function isPipList(path: string, content: Buffer): boolean {
  if (/^requirements\.(txt|in)$/.test(path)) return true;
  return (
    /(requirements|constraints).*\.(txt|in)$/.test(path) &&
    /^\s*(-|git\+|[\w.[\],-]+\s*@).*:\/\/|:\/\/[^\s/]*@/m.test(textOfFile(path, content))
  );
}

function findHandler(what: string, text: string, { handlers, isAdapted }: Convention): string {
  const [usual] = handlers;
  const isDefined = (name: string): boolean =>
    new RegExp(`^[ \\t]*(((async +)?def +|from .* import .*\\b)${name}\\b|${name} *[:=])`, 'm').test(text);
  const found = handlers.find(isDefined) ?? handlers.find((name) => text.includes(name));
  if (found === undefined && !/import\s*\*/.test(text)) {
    const advice = isAdapted ? 'Name its function in' : `Write \`def ${usual}(event, context):\`, or set`;
    throw new InputError(
      `${what} does not define ${handlers.map(show).join(' or ')}. ${advice} \`handler\`.${isAdapted ? '' : webAppHint(text)}`,
    );
  }
  return found ?? usual;
}

/** A template literal is indented like the code around it, which Python would refuse. */
function dedent(text: string): string {
  const indent = /^([ \t]*)[^\s#]/m.exec(text)?.[1] ?? '';
  return text
    .split('\n')
    .map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line))
    .join('\n');
}
