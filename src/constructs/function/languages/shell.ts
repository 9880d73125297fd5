import { cleanScript, packageProgram } from './child';
import { startExec } from './exec';
import { Language } from './language';
import { show } from '../../core/checks/checker';
import { checkText } from '../../core/objects/text';
import { readAsset } from '../packaging/asset';
import { CodePackage } from '../packaging/code-package';
import { packageFiles } from '../packaging/package-files';
import { RUNTIME_SERVER } from '../pod/program';
import { shellCommand, shellForCalls } from '../pod/shell-command';

export function shell(program: string): Language {
  return {
    check(check, { handler }) {
      if (handler !== undefined) check.fail(`\`handler\` is ${show(handler)}, but a shell script has none. Remove it.`);
      return checkText(check, 'runtime.shell', program);
    },

    packageInline: (text) => packageScripts({ entry: 'main.sh', files: new Map([['main.sh', Buffer.from(text)]]) }),

    packageAsset(path, options, { convention }) {
      const asset = readAsset(path, options, { stems: convention.entries, extensions: ['.sh'] });
      return packageFiles(path, asset, () => packageScripts(asset));
    },

    start: (context, code) =>
      context.isJob
        ? { command: shellCommand(program, code), volumes: [], volumeMounts: [], server: RUNTIME_SERVER }
        : startExec(context, shellForCalls(program, code)),
  };
}

/** The entry is a script, whatever it is called. */
function packageScripts({ entry, files }: CodePackage): CodePackage {
  return {
    ...packageProgram(entry, new Map(files).set(entry, cleanScript(entry, files.get(entry)!))),
    cannotUnpack: 'The scripts are over 100 kB or 50 files, which a shell cannot unpack from a ConfigMap.',
  };
}
