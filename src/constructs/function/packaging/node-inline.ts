import { compileFunction } from 'node:vm';
import { CodePackage } from './code-package';
import { Convention } from './convention';
import { build, describeMessage } from './esbuild';
import { InputError } from '../../core/checks/checker';

/** Inline code is never rewritten. Only its file name says whether it is CommonJS or a module. */
export function packageInlineNode(text: string, { handlers: [handler], isAdapted }: Convention): CodePackage {
  const entry = isCommonJs(text) ? 'index.cjs' : 'index.mjs';
  if (!mayExport(text, handler)) {
    throw new InputError(
      `The inline code does not export "${handler}". ${isAdapted ? 'Name its export in `handler`.' : `Write \`exports.${handler} = async (event, context) => ...\`.`}`,
    );
  }
  return { entry, files: new Map([[entry, Buffer.from(text)]]) };
}

/** CommonJS exports are only known by running the code, so this finds just the plain cases. */
export function mayExport(text: string, name: string): boolean {
  return name === 'default' || text.includes(name) || /require\(|export\s*\*/.test(text);
}

function isCommonJs(text: string): boolean {
  try {
    compileFunction(text);
    return true;
  } catch {
    // A module, a mistake, or syntax newer than this Node: esbuild can tell which, whatever Node's version.
  }
  const result = build({ stdin: { contents: text, sourcefile: 'inline code' } });
  if (Array.isArray(result)) {
    throw new InputError(
      `${describeMessage(result[0])}. Inline code is JavaScript; for TypeScript use Code.fromAsset().`,
    );
  }
  return Object.values(result.metafile.inputs)[0].format !== 'esm';
}
