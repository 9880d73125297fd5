import { languageOf } from './index';
import { LanguageSpec } from './spec';
import { InputError, show } from '../../core/checks/checker';
import { AssetOptions } from '../packaging/asset-options';
import { CodePackage, PackagingTarget } from '../packaging/code-package';

const LANGUAGE_OF_OPTION = {
  external: 'Node',
  install: 'Node',
  bundle: 'Node',
  minify: 'Node',
  requirements: 'Python',
};

export type Target = PackagingTarget & { readonly language: LanguageSpec };

export function packageInline(text: string, target: Target): CodePackage {
  if (typeof text !== 'string' || text.trim() === '') {
    throw new InputError(`Code.fromInline() was given ${show(text)}, but needs the handler's source as a string.`);
  }
  return languageOf(target.language).packageInline(text, target);
}

/** Turns a file or folder into the files that the pod gets. */
export function packageAsset(path: string, options: AssetOptions, target: Target): CodePackage {
  const { language } = target;
  for (const [option, owner] of Object.entries(LANGUAGE_OF_OPTION)) {
    if (options[option as keyof AssetOptions] !== undefined && owner.toLowerCase() !== language.name) {
      throw new InputError(`\`${option}\` is for ${owner}, and this runtime is ${language.name}. Remove it.`);
    }
  }
  return languageOf(language).packageAsset(path, options, target);
}
