import { ApiObject } from 'cdk8s';
import { Packaging } from './asset-options';
import { CodePackage } from './code-package';
import { ConfigMapLayout, kB, layOut } from './config-map-layout';
import { describeImage, ImageSettings } from './image-build';
import { registerBuild, registerListing } from './side-files';
import { listSources } from './source-listing';
import { ImageBuild, Platform } from '../../../contract/image-build';
import { Annotation } from '../../../contract/labels';
import { CODE_DIR } from '../../../contract/pod-layout';
import { fileHashOf } from '../../../rules/source-files';
import { Checker, InputError } from '../../core/checks/checker';
import { codeOptionsOf } from '../../core/cluster';
import { createContentConfigMap } from '../../core/objects/content-config-map';
import { CodeContext } from '../pod/program';

/** How packaged code gets to `CODE_DIR` in the pod. */
export interface Shipment {
  readonly code: CodePackage;
  /** What the container runs. */
  readonly image: string;
  readonly volumes: readonly object[];
  readonly volumeMounts: readonly object[];
  /** Holds the code or, for an image, a listing of its sources. */
  readonly configMap: ApiObject;
  /** Set for code in a ConfigMap. */
  readonly layout?: ConfigMapLayout;
  /** Set for code in an image. */
  readonly imageSettings?: ImageSettings;
}

/** `kubectl apply` copies each object into an annotation, which holds no more than this. */
const CLIENT_SIDE_APPLY_BYTES = 256 * 1024;
const METADATA_ALLOWANCE = 2 * 1024;

const ADD_REPOSITORY =
  'Add this line before the functions, and `apply` builds an image, with no Docker:\n' +
  "Cluster.configure(app, { imageRepository: 'registry.example.com/team/app' });";

export function ship(context: CodeContext, code: CodePackage, packaging: Packaging = Packaging.AUTO): Shipment {
  const { scope, name, runtime } = context;
  const { imageRepository: repository, platforms } = codeOptionsOf(scope);
  const mayBuild = repository !== undefined && packaging !== Packaging.CONFIG_MAP;
  const layout = packaging === Packaging.IMAGE ? '`packaging` asks for an image.' : layOut(code, mayBuild);
  if (typeof layout !== 'string') return shipInConfigMap(context, code, layout);
  if (!mayBuild) {
    const advice =
      packaging === Packaging.CONFIG_MAP
        ? 'Remove `packaging`, so that the code can go into an image.'
        : ADD_REPOSITORY;
    throw new InputError(`${layout} ${advice}`);
  }
  const base = new Checker(scope).knownNow('runtime.image', runtime!.image);
  return shipInImage(context, code, { repository, name, base, platforms: platforms as Platform[] | undefined });
}

function shipInConfigMap(context: CodeContext, code: CodePackage, layout: ConfigMapLayout): Shipment {
  const { scope, name, labels, runtime } = context;
  const { items, ...content } = layout;
  const bytes = Buffer.byteLength(JSON.stringify([content.data, content.binaryData]));
  if (bytes > CLIENT_SIDE_APPLY_BYTES - METADATA_ALLOWANCE) {
    new Checker(scope).warn(
      'large-code',
      `The code's ConfigMap is ${kB(bytes)} as a manifest, too much for a plain \`kubectl apply\`. ` +
        'Apply it with `cdk8s-fn apply` or `kubectl apply --server-side`.',
    );
  }
  const configMap = createContentConfigMap(scope, 'Code', {
    baseName: `${name}-code`,
    role: 'code',
    labels,
    ...content,
  });
  const keys = new Map(items?.map(({ key, path }) => [path, key]));
  const privateKeys = (code.privateFiles ?? [])
    .filter((path) => code.files.has(path))
    .map((path) => keys.get(path) ?? path);
  if (privateKeys.length > 0) {
    configMap.metadata.addAnnotation(Annotation.PRIVATE_FILES, privateKeys.map(fileHashOf).join());
  }
  // Unbundled code is its own listing.
  noteFolder(code.sources ? createListing(context, code) : configMap, code);
  const mode = code.isExecutable && { defaultMode: 0o555 };
  return {
    code,
    image: runtime!.image,
    configMap,
    layout,
    volumes: [{ name: 'code', configMap: { name: configMap.name, items, ...mode } }],
    volumeMounts: [{ name: 'code', mountPath: CODE_DIR, readOnly: true }],
  };
}

function shipInImage(context: CodeContext, code: CodePackage, imageSettings: ImageSettings): Shipment {
  const build = describeImage(code, imageSettings);
  registerBuild(context.scope, build);
  const configMap = createListing(context, code, build);
  noteFolder(configMap, code);
  configMap.metadata.addAnnotation(Annotation.IMAGE, build.image);
  return { code, image: build.image, configMap, imageSettings, volumes: [], volumeMounts: [] };
}

/** No pod mounts a listing. So it takes no room from the code, and an edit that leaves the code as it is restarts nothing. */
function createListing({ scope, name, labels }: CodeContext, code: CodePackage, build?: ImageBuild): ApiObject {
  const { places, ...content } = listSources(code, build);
  const baseName = `${name}-sources`;
  const configMap = createContentConfigMap(scope, 'Sources', { baseName, role: 'sources', labels, ...content });
  registerListing(scope, configMap.name, places);
  return configMap;
}

function noteFolder(configMap: ApiObject, { folder }: CodePackage): void {
  if (folder) configMap.metadata.addAnnotation(Annotation.SOURCE_FOLDER, folder);
}
