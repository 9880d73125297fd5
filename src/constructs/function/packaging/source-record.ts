import { appendFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { AssetOptions, Packaging } from './asset-options';
import { CodePackage } from './code-package';
import { ConfigMapLayout, layOut } from './config-map-layout';
import { conventionOf } from './convention';
import { build } from './esbuild';
import { describeImage, ImageSettings } from './image-build';
import { Shipment } from './shipment';
import {
  DebugCode,
  Packager,
  RepackagedCode,
  SOURCE_RECORDS_ENV,
  SourceRecord,
} from '../../../contract/source-records';
import { InputError } from '../../core/checks/checker';
import { HandlerStyle } from '../handler-style';
import { packageAsset } from '../languages/package-code';
import { LanguageSpec } from '../languages/spec';

/** All that decides how a function's code is packaged. */
export interface Recipe {
  readonly path: string;
  readonly options: AssetOptions;
  readonly language: LanguageSpec;
  readonly style?: HandlerStyle;
  readonly handler?: string;
  readonly isJob: boolean;
}

interface Request extends Recipe {
  readonly outline: string;
  readonly image?: { readonly name: string; readonly settings: ImageSettings };
}

/** Tells `cdk8s-fn dev`, if that is what runs the app, how to package an asset again. */
export function recordSource(recipe: Recipe, shipment: Shipment): void {
  const { code, configMap, layout, imageSettings: settings } = shipment;
  const file = process.env[SOURCE_RECORDS_ENV];
  if (!file) return;
  const path = realpathSync(recipe.path);
  const { requirements } = recipe.options;
  const image = settings && { name: shipment.image, settings };
  const options = {
    ...recipe.options,
    requirements: requirements && resolve(requirements),
    ...(image && { packaging: Packaging.IMAGE }),
  };
  const request: Request = { ...recipe, path, options, image, outline: outlineOf(code, layout) };
  const record: SourceRecord = {
    configMap: configMap.name,
    inputs: [path, ...(code.imports ?? [])],
    packager: __filename,
    request,
  };
  appendFileSync(file, `${JSON.stringify(record)}\n`);
}

export const packager: Packager = {
  warmUp(): void {
    build({ stdin: { contents: '' } });
  },

  repackage(request: unknown): RepackagedCode | undefined {
    const { outline, image } = request as Request;
    return unlessInvalid(() => {
      const packaged = packageRecipe(request as Request);
      if (image !== undefined) {
        const imageBuild = { ...describeImage(packaged, image.settings), image: image.name };
        return outlineOf(packaged) === outline ? { imageBuild } : undefined;
      }
      const layout = layOut(packaged, true);
      return typeof layout !== 'string' && outlineOf(packaged, layout) === outline ? layout : undefined;
    });
  },

  forDebugger(request: unknown): DebugCode | undefined {
    const { path, options } = request as Request;
    return unlessInvalid(() => {
      const { entry, files } = packageRecipe({ ...(request as Request), options: { ...options, minify: false } });
      const folder = statSync(path).isDirectory() ? path : dirname(path);
      return { folder, entry, files, isBundle: options.bundle !== false };
    });
  },
};

function packageRecipe({ path, options, language, style, handler, isJob, image }: Request): CodePackage {
  const convention = conventionOf(style, language, handler);
  return packageAsset(path, options, {
    language,
    convention,
    canBuildImage: false,
    platforms: image?.settings.platforms,
    isJob,
  });
}

function unlessInvalid<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** What a pod's manifest says about its code. */
function outlineOf({ entry, handler }: CodePackage, layout?: ConfigMapLayout): string {
  return JSON.stringify([entry, handler, layout?.items]);
}
