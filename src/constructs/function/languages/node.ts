import { checkHandlerName } from './host';
import { startAnyHandler } from './lambda';
import { Language } from './language';
import { PACKAGE_NAME } from '../../../rules/npm';
import { InputError, show } from '../../core/checks/checker';
import { readAsset } from '../packaging/asset';
import { AssetOptions } from '../packaging/asset-options';
import { NODE_EXTENSIONS, packageNodeAsset } from '../packaging/node-bundle';
import { packageNodeFiles } from '../packaging/node-files';
import { packageInlineNode } from '../packaging/node-inline';
import { packageFiles } from '../packaging/package-files';

export function node(version: string): Language {
  return {
    check(check, { handler }) {
      const isKnown = check.matches('runtime.version', version, /^[2-9]\d$/, 'a major version of Node from "20" on');
      return checkHandlerName(check, handler) && isKnown;
    },

    packageInline: (text, { convention }) => packageInlineNode(text, convention),

    packageAsset(path, options, { convention }) {
      checkBundleOptions(options);
      const { external = [], install = [], minify, bundle = true } = options;
      const asset = readAsset(path, options, { stems: convention.entries, extensions: NODE_EXTENSIONS });
      return packageFiles(path, asset, () =>
        (bundle ? packageNodeAsset : packageNodeFiles)(asset, {
          handler: convention.handlers[0],
          keepsAllExports: convention.isAdapted,
          nodeVersion: version,
          external,
          install,
          minify,
        }),
      );
    },

    start: (context, code, convention) => startAnyHandler(context, 'node', code, convention),
  };
}

function checkBundleOptions({ install = [], external = [], minify, bundle }: AssetOptions): void {
  if (minify && bundle === false) {
    throw new InputError('`minify` is for a bundle, and `bundle` is false. Remove one of them.');
  }
  for (const name of install) {
    if (typeof name !== 'string' || !PACKAGE_NAME.test(name)) {
      throw new InputError(
        `\`install\` has ${show(name)}, but takes names such as "sharp". Versions come from the lock file.`,
      );
    }
    if (external.includes(name)) throw new InputError(`"${name}" is in both \`install\` and \`external\`. Keep one.`);
  }
}
