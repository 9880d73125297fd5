import { checkHandlerName } from './host';
import { startAnyHandler } from './lambda';
import { Language } from './language';
import { readAsset } from '../packaging/asset';
import { Packaging } from '../packaging/asset-options';
import { packageFiles } from '../packaging/package-files';
import { packageInlinePython, packagePythonAsset } from '../packaging/python';
import { withImportedModules } from '../packaging/source-checks';

const SUPPORTED = /^3\.(1[1-9]|[2-9]\d)$/;

export function python(version: string): Language {
  return {
    check(check, { handler }) {
      const isKnown = check.matches('runtime.version', version, SUPPORTED, 'a version of Python from "3.11" on');
      return checkHandlerName(check, handler) && isKnown;
    },

    packageInline: (text, { convention }) => packageInlinePython(text, convention),

    packageAsset(path, options, { convention, canBuildImage }) {
      const asset = withImportedModules(readAsset(path, options, { stems: convention.entries, extensions: ['.py'] }));
      return packageFiles(path, asset, () =>
        packagePythonAsset(asset, {
          convention,
          pythonVersion: version,
          requirements: options.requirements,
          canBuildImage,
          isImage: options.packaging === Packaging.IMAGE,
        }),
      );
    },

    start: (context, code, convention) => startAnyHandler(context, 'python', code, convention),
  };
}
