import { readAsset } from './asset';
import { CodePackage } from './code-package';
import { Convention } from './convention';
import { NODE_EXTENSIONS, packageNodeAsset } from './node-bundle';
import { packageInlineNode } from './node-inline';
import { packageInlinePython, packagePythonAsset } from './python';
import { InputError, show } from '../../core/checker';
import { SourceCode } from '../code';
import { Language } from '../runtime';

const EXTENSIONS = { node: NODE_EXTENSIONS, python: ['.py'], shell: ['.sh'] };

/** Turns source code into the files that the pod gets. */
export function packageCode(code: SourceCode, language: Language, convention: Convention): CodePackage {
  if (code.kind === 'inline') {
    if (typeof code.text !== 'string' || code.text.trim() === '') {
      throw new InputError(
        `Code.fromInline() was given ${show(code.text)}, but needs the handler's source as a string.`,
      );
    }
    switch (language.name) {
      case 'node':
        return packageInlineNode(code.text, convention);
      case 'python':
        return packageInlinePython(code.text, convention);
      case 'shell':
        return packageScripts({ entry: 'main.sh', files: new Map([['main.sh', Buffer.from(code.text)]]) });
    }
  }

  const { external, requirements } = code.options;
  if (
    (external !== undefined && language.name !== 'node') ||
    (requirements !== undefined && language.name !== 'python')
  ) {
    throw new InputError(
      `\`external\` is for Node and \`requirements\` for Python, and this runtime is ${language.name}. Remove the other.`,
    );
  }
  const asset = readAsset(code.path, code.options, {
    stems: convention.entries,
    extensions: EXTENSIONS[language.name],
  });
  if (asset.files.get(asset.entry)!.toString().trim() === '') {
    throw new InputError(`${show(asset.entry)} is empty. Write the function's code in it.`);
  }
  switch (language.name) {
    case 'node':
      return packageNodeAsset(asset, {
        handler: convention.handlers[0],
        keepsAllExports: convention.isAdapted,
        nodeVersion: language.version,
        external: external ?? [],
      });
    case 'python':
      return packagePythonAsset(asset, { convention, pythonVersion: language.version, requirements });
    case 'shell':
      return packageScripts(asset);
  }
}

/** A shell takes the byte order mark and carriage returns of a Windows checkout for part of a command. */
function packageScripts({ entry, files }: CodePackage): CodePackage {
  const clean = (content: Buffer): Buffer =>
    Buffer.from(content.toString('latin1').replace(/^\xef\xbb\xbf|\r(?=\n)/g, ''), 'latin1');
  return {
    entry,
    files: new Map(
      [...files].map(([path, content]) => [path, path === entry || path.endsWith('.sh') ? clean(content) : content]),
    ),
  };
}
