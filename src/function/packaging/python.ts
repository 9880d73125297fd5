import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Asset } from './asset';
import { CodePackage } from './code-package';
import { vendorRequirements } from './python-wheels';
import { PYTHON_PACKAGES_DIR } from '../../contract/pod-layout';
import { InputError, show } from '../../core/checker';

const REQUIREMENTS = 'requirements.txt';

interface PythonOptions {
  readonly handler: string;
  readonly pythonVersion: string;
  readonly requirements?: string;
}

export function packageInlinePython(text: string, handler: string): CodePackage {
  checkDefines('The inline code', text, handler);
  return { entry: 'handler.py', files: new Map([['handler.py', Buffer.from(dedent(text))]]) };
}

export function packagePythonAsset(asset: Asset, { handler, pythonVersion, requirements }: PythonOptions): CodePackage {
  if (!asset.entry.endsWith('.py')) {
    throw new InputError(`${show(asset.entry)} is not Python. Use a \`runtime\` that fits it.`);
  }
  checkDefines(show(asset.entry), asset.files.get(asset.entry)!.toString(), handler);
  if (requirements !== undefined && !existsSync(requirements)) {
    throw new InputError(
      `\`requirements\` is ${show(requirements)}, which does not exist. Give a path relative to where the app runs.`,
    );
  }

  const list = requirements ?? (asset.files.has(REQUIREMENTS) ? join(asset.folder, REQUIREMENTS) : undefined);
  // Wheels are shipped unpacked, and the list may name an index with its password.
  const files = new Map([...asset.files].filter(([path]) => !/\.whl$|requirements[^/]*\.(txt|in)$/.test(path)));
  for (const [path, content] of list === undefined ? [] : vendorRequirements(list, pythonVersion)) {
    files.set(`${PYTHON_PACKAGES_DIR}/${path}`, content);
  }
  const isOverlooked = list === undefined && !asset.isFolder && existsSync(join(asset.folder, REQUIREMENTS));
  const doubt = `${show(asset.entry)} is shipped without the packages of the ${REQUIREMENTS} beside it. Name that in \`requirements\`, or give the folder.`;
  return { entry: asset.entry, files, doubts: isOverlooked ? [doubt] : [] };
}

function checkDefines(what: string, text: string, handler: string): void {
  if (!text.includes(handler) && !/import\s*\*/.test(text)) {
    throw new InputError(
      `${what} does not define "${handler}". Write \`def ${handler}(event, context):\`, or set \`handler\`.`,
    );
  }
}

/** A template literal is indented like the code around it, which Python would refuse. */
function dedent(text: string): string {
  const indent = /^([ \t]*)[^\s#]/m.exec(text)?.[1] ?? '';
  return text
    .split('\n')
    .map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line))
    .join('\n');
}
