import { BROKEN, CodeContext, Program } from './program';
import { Platform } from '../../../contract/image-build';
import { Checker } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { codeOptionsOf } from '../../core/cluster';
import { checkImage } from '../../core/pods/images';
import { languageOf } from '../languages';
import { packageAsset, packageInline, Target } from '../languages/package-code';
import { AssetOptions, Packaging } from '../packaging/asset-options';
import { conventionOf } from '../packaging/convention';
import { ship, Shipment } from '../packaging/shipment';
import { recordSource } from '../packaging/source-record';

export function bindInline(context: CodeContext, text: string): Program {
  return bindSource(context, (target) => ship(context, packageInline(text, target)));
}

export function bindAsset(context: CodeContext, path: string, given: AssetOptions): Program {
  const check = new Checker(context.scope);
  const options = checkOptions(check, 'AssetOptions', given);
  const packaging = check.oneOf('packaging', options.packaging, Packaging, 'Packaging');
  return bindSource(context, (target) => {
    const shipment = ship(context, packageAsset(path, options, target), packaging);
    const { style, handler, isJob } = context;
    recordSource({ path, options, language: target.language, style, handler, isJob }, shipment);
    return shipment;
  });
}

/** Runs source code on the context's runtime, however `deliver` gets it into the pod. */
function bindSource(context: CodeContext, deliver: (target: Target) => Shipment): Program {
  const { scope, runtime, handler, style, isJob } = context;
  const check = new Checker(scope);
  if (!check.implements('runtime', runtime, '_language', 'a Runtime, such as Runtime.NODE_24')) return BROKEN;
  checkImage(check, 'runtime.image', runtime!.image);
  const spec = runtime!._language();
  const language = languageOf(spec);
  if (!language.check(check, context)) return BROKEN;
  const convention = check.attempt(() => conventionOf(style, spec, handler));
  const { imageRepository, platforms } = codeOptionsOf(scope);
  const target = {
    language: spec,
    canBuildImage: imageRepository !== undefined,
    platforms: platforms as Platform[] | undefined,
    isJob,
  };
  const shipment = convention && check.attempt(() => deliver({ ...target, convention }));
  if (convention === undefined || shipment === undefined) return BROKEN;

  const { command, volumes, volumeMounts, ...start } = language.start(context, shipment.code, convention);
  return {
    ...start,
    kind: spec.name,
    configMap: shipment.layout && shipment.configMap,
    container: { image: shipment.image, command },
    volumes: [...shipment.volumes, ...volumes],
    volumeMounts: [...shipment.volumeMounts, ...volumeMounts],
  };
}
