import type { App, Chart } from 'cdk8s';
import { dump } from 'js-yaml';
import { manifestsOf } from './manifests';
import { DispatcherEnv } from '../contract/dispatcher';
import { WAITING_CONTAINER } from '../contract/guarded-peers';
import { Annotation, Label } from '../contract/labels';
import { RUNTIME_DIR } from '../contract/pod-layout';
import { JOB_VERSION_ANNOTATION, POD_VERSION_ANNOTATION, isGateVariable, isOfOpener } from '../contract/rollout-gate';
import { RuntimeEnv } from '../contract/runtime-config';
import { expandVariables } from '../topology';

type Fields = Readonly<Record<string, unknown>>;

interface Manifest {
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Record<string, string>;
    readonly annotations?: Record<string, string>;
  };
}

const JSON_VARIABLES: readonly unknown[] = [RuntimeEnv.CONFIG, RuntimeEnv.EVENT, DispatcherEnv.CONFIG];

/**
 * Returns a chart's manifests as YAML for `toMatchSnapshot()`, sorted by name.
 *
 * The ConfigMaps, hashes and command lines of code and runtimes are left out. So editing a handler does not change the
 * snapshot.
 */
export function snapshot(scope: Chart | App): string {
  const manifests = manifestsOf(scope) as Manifest[];
  const isContent = ({ metadata }: Manifest): boolean => metadata.labels?.[Label.CONTENT] !== undefined;
  const contentNames = new Map(
    manifests.filter(isContent).map(({ metadata }) => [metadata.name, `${metadata.labels![Label.CONTENT]}-<hash>`]),
  );
  for (const { metadata } of manifests.filter(isContent)) {
    const image = metadata.annotations?.[Annotation.IMAGE];
    if (image !== undefined) contentNames.set(image, image.replace(/-\w+-\w+$/, '-<hash>'));
  }
  const placeOf = ({ kind, metadata }: Manifest): string => `${metadata.namespace ?? ''} ${metadata.name} ${kind}`;
  return manifests
    .filter((manifest) => !isContent(manifest) && !(manifest.kind === 'Job' && isOfOpener(manifest)))
    .sort((a, b) => (placeOf(a) < placeOf(b) ? -1 : 1))
    .map((manifest) => dump(reduce(manifest, contentNames), { lineWidth: -1, noRefs: true }))
    .join('---\n');
}

function reduce(value: unknown, contentNames: ReadonlyMap<unknown, string>): unknown {
  if (Array.isArray(value)) return value.map((item) => reduce(item, contentNames));
  if (typeof value !== 'object' || value === null) return contentNames.get(value) ?? value;
  const entries = Object.entries(simplify(value as Fields, contentNames)).filter(([, field]) => field !== undefined);
  return Object.fromEntries(entries.map(([key, field]) => [key, reduce(field, contentNames)]));
}

/** Spreads our JSON over lines, so that a change to it is a change to one line. */
function simplify(fields: Fields, contentNames: ReadonlyMap<unknown, string>): Fields {
  const { name, value, command, [Annotation.TOPOLOGY]: topology } = fields;
  // Which files there are, and which is the entry, follows from the code.
  if (contentNames.has(name)) return { ...fields, items: undefined };
  if (typeof name === 'string' && isGateVariable({ name })) {
    const { configMapKeyRef } = fields.valueFrom as { configMapKeyRef: object };
    return { name, valueFrom: { configMapKeyRef: { ...configMapKeyRef, key: '<hash>' } } };
  }
  if (JSON_VARIABLES.includes(name) && typeof value === 'string') {
    // The memory limit and the language's version follow from the container's resources and image.
    const config = {
      ...JSON.parse(expandVariables(value, {})),
      entry: undefined,
      memoryLimitBytes: undefined,
      languageVersion: undefined,
    };
    return { ...fields, value: config };
  }
  if (typeof topology === 'string') {
    const versions = { [JOB_VERSION_ANNOTATION]: undefined, [POD_VERSION_ANNOTATION]: undefined };
    return { ...fields, [Annotation.TOPOLOGY]: JSON.parse(topology), ...versions };
  }
  if (name === WAITING_CONTAINER && Array.isArray(command)) {
    return { ...fields, command: ['<runtime>', command.at(-1)] };
  }
  const isOurs = Array.isArray(command) && command.some((word) => String(word).startsWith(RUNTIME_DIR));
  return isOurs ? { ...fields, command: '<runtime>' } : fields;
}
