import { existsSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Asset } from './asset';
import { CodePackage } from './code-package';
import { Convention } from './convention';
import { packageRequirements, readPipDependencies, RequirementsOptions } from './python-wheels';
import { checkEncodings } from './source-checks';
import { textOfFile } from './text-file';
import { webAppHint } from './web-app-hint';
import { InputError, show } from '../../core/checks/checker';
import { isStandardModule, pythonCodeOf } from '../../../rules/python-modules';

const REQUIREMENTS = 'requirements.txt';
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

  const file = requirements ?? (asset.files.has(REQUIREMENTS) ? join(asset.folder, REQUIREMENTS) : undefined);
  if (file === undefined && !asset.isFolder) checkNeedsNoList(asset);
  const list = file === undefined ? undefined : readPipDependencies(file, options.pythonVersion, convention.replaces);
  const read = new Set<string | undefined>(list?.lists.map((path) => realpathSync(path)));
  // Wheels are shipped unpacked.
  const files = new Map(
    [...asset.files].filter(
      ([path, content]) => !path.endsWith('.whl') && !read.has(asset.locations.get(path)) && !isPipList(path, content),
    ),
  );
  return { entry: asset.entry, handler, files, ...(list && packageRequirements(list, options)) };
}

/** The list beside a single file may be another's, so it is not taken unasked. */
function checkNeedsNoList({ folder, entry, files, rules }: Asset): void {
  const list = join(folder, REQUIREMENTS);
  if (!existsSync(list) || rules.isExcluded(REQUIREMENTS)) return;
  const imports = [...pythonCodeOf(files.get(entry)!.toString()).matchAll(IMPORT)];
  const needed = imports
    .flatMap(([, from, names]) => from ?? names.split(','))
    .map((name) => /\w*/.exec(name.trim())![0])
    .find((name) => name !== '' && !isStandardModule(name));
  if (needed === undefined) return;
  throw new InputError(
    `${show(entry)} imports ${show(needed)}, and would be shipped without the packages of the ${REQUIREMENTS} beside it. ` +
      `Give Code.fromAsset() the folder, or requirements: ${show(relative('.', list))}. ` +
      `If the image has the packages, set exclude: ${show([REQUIREMENTS])}.`,
  );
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
