import { ApiObject, Chart } from 'cdk8s';
import { Construct } from 'constructs';
import { fluxRewrites, unsubstituted } from './flux';
import { StringMap } from './metadata';
import { fitName, hashOf } from './names';
import { INPUT_FILE } from '../../../contract/connector';
import { Kind } from '../../../contract/kinds';
import { Label } from '../../../contract/labels';
import { kebabCase } from '../../../rules/names';

interface ContentProps {
  /** The name, less its hash. */
  readonly baseName: string;
  readonly role: 'code' | 'sources' | 'runtime';
  /** Stands for the uncompressed content and its layout. */
  readonly digest: string;
  readonly labels?: StringMap;
  readonly data?: StringMap;
  readonly binaryData?: StringMap;
}

export const DIGEST_LENGTH = 10;

/** A change of content gives a new name, which rolls the pods and leaves the old ones their files. */
export function createContentConfigMap(scope: Construct, id: string, props: ContentProps): ApiObject {
  const flux = Object.values(props.data ?? {}).some(fluxRewrites) ? unsubstituted(Chart.of(scope)) : undefined;
  return new ApiObject(scope, id, {
    ...Kind.CONFIG_MAP,
    metadata: {
      name: `${props.baseName}-${props.digest}`,
      labels: { ...flux?.labels, ...props.labels, [Label.CONTENT]: props.baseName, [Label.CONTENT_ROLE]: props.role },
      annotations: flux?.annotations,
    },
    immutable: true,
    data: props.data,
    binaryData: props.binaryData,
  });
}

/**
 * The name of the ConfigMap with one of our own programs or adapters, which each chart has once.
 *
 * @param program Its folder in dist/pod/.
 */
export function podProgramConfigMap(scope: Construct, program: string): string {
  return runtimeConfigMap(scope, program, () => ({ data: podProgramFiles(program) }));
}

export function podProgramFiles(program: string): StringMap {
  // Two folders up is the package's root, from src/ as from dist/. A bundler follows a require, and no file read.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return (require('../../../../dist/pod-programs.json') as Record<string, StringMap>)[program];
}

/** Likewise for a connector's input. The inputs are in a file of their own, which most apps never load. */
export function podInputConfigMap(scope: Construct, kind: string): string {
  return runtimeConfigMap(scope, `${kind}-input`, () => ({
    // eslint-disable-next-line @typescript-eslint/no-require-imports
    binaryData: { [INPUT_FILE]: (require('../../../../dist/pod-inputs.json') as StringMap)[kind] },
  }));
}

function runtimeConfigMap(
  scope: Construct,
  program: string,
  load: () => Pick<ContentProps, 'data' | 'binaryData'>,
): string {
  const chart = Chart.of(scope);
  const id = `cdk8s-fn-${program}`;
  const existing = chart.node.tryFindChild(id) as ApiObject | undefined;
  if (existing !== undefined) return existing.name;

  const content = load();
  return createContentConfigMap(chart, id, {
    baseName: fitName(kebabCase(`${chart.node.path}-${program}-runtime`)),
    role: 'runtime',
    digest: hashOf(JSON.stringify(content.data ?? content.binaryData), DIGEST_LENGTH),
    ...content,
  }).name;
}
