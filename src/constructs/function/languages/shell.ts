import { Language } from './language';
import { show } from '../../core/checks/checker';
import { checkText } from '../../core/objects/text';
import { readAsset } from '../packaging/asset';
import { CodePackage } from '../packaging/code-package';
import { packageFiles } from '../packaging/package-files';
import { textOfFile } from '../packaging/text-file';
import { RUNTIME_SERVER } from '../pod/program';
import { shellCommand } from '../pod/shell-command';

export function shell(program: string): Language {
  return {
    check(check, { isJob, handler }) {
      if (!isJob) check.fail('A shell script cannot serve calls. Use a JobFunction, or a Node or Python `runtime`.');
      if (handler !== undefined) check.fail(`\`handler\` is ${show(handler)}, but a shell script has none. Remove it.`);
      return checkText(check, 'runtime.shell', program);
    },

    packageInline: (text) => packageScripts({ entry: 'main.sh', files: new Map([['main.sh', Buffer.from(text)]]) }),

    packageAsset(path, options, { convention }) {
      const asset = readAsset(path, options, { stems: convention.entries, extensions: ['.sh'] });
      return packageFiles(path, asset, () => packageScripts(asset));
    },

    start: (_context, code) => ({
      command: shellCommand(program, code),
      volumes: [],
      volumeMounts: [],
      server: RUNTIME_SERVER,
    }),
  };
}

/** A shell takes the byte order mark and carriage returns of a Windows checkout for part of a command. */
function packageScripts({ entry, files }: CodePackage): CodePackage {
  const clean = (path: string, content: Buffer): Buffer =>
    path === entry || path.endsWith('.sh') ? Buffer.from(textOfFile(path, content).replaceAll('\r\n', '\n')) : content;
  return {
    entry,
    files: new Map([...files].map(([path, content]) => [path, clean(path, content)])),
    isExecutable: true,
    cannotUnpack: 'The scripts are over 100 kB or 50 files, and a shell has no runtime to unpack them.',
  };
}
