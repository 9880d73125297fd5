import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Asset } from './asset';
import { CodePackage } from './code-package';
import { Convention } from './convention';
import { packageRequirements, RequirementsOptions } from './python-wheels';
import { textOfFile } from './text-file';
import { webAppHint } from './web-app-hint';
import { InputError, show } from '../../core/checker';

const REQUIREMENTS = 'requirements.txt';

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

  const list = requirements ?? (asset.files.has(REQUIREMENTS) ? join(asset.folder, REQUIREMENTS) : undefined);
  // Wheels are shipped unpacked.
  const files = new Map(
    [...asset.files].filter(([path, content]) => !path.endsWith('.whl') && !isPipList(path, content)),
  );
  const packages = list === undefined ? {} : packageRequirements(list, options, convention.replaces);
  const isOverlooked = list === undefined && !asset.isFolder && existsSync(join(asset.folder, REQUIREMENTS));
  const doubt = `${show(asset.entry)} is shipped without the packages of the ${REQUIREMENTS} beside it. Name that in \`requirements\`, or give the folder.`;
  return { entry: asset.entry, handler, files, ...packages, doubts: isOverlooked ? [doubt] : [] };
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
