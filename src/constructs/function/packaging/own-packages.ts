import { readFileSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { Asset } from './asset';
import { InputError, show } from '../../core/checks/checker';

const ELF = '\x7fELF';
/** A package with addons for every system picks its own. */
const PREBUILT = /\/prebuilds\//;

/** Refuses a node_modules that is shipped as it is, if it would not work in a pod. */
export function checkOwnPackages({ folder, files, locations }: Asset): void {
  for (const [path, location] of locations) {
    if (!path.startsWith('node_modules/')) continue;
    // A package in a store finds its dependencies beside its real place.
    if (!path.startsWith('node_modules/.') && relative(folder, location).startsWith(`node_modules${sep}.`)) {
      throw new InputError(
        `${show(path)} is behind a link into a store, and a pod gets copies in place of links. ` +
          'Install with no links, as pnpm does with `--config.node-linker=hoisted`, and build again.',
      );
    }
    if (!path.endsWith('.node') || PREBUILT.test(path)) continue;
    if ((files.get(path) ?? readFileSync(location)).toString('latin1', 0, ELF.length) !== ELF) {
      throw new InputError(
        `${show(path)} is native code for another system than Linux. Build the folder on Linux, or add that package to \`exclude\`.`,
      );
    }
  }
}
