import { posix } from 'node:path';
import { readReference } from './env';
import { readObjectName } from './names';
import { readBytes } from './quantities';
import { CODE_DIR } from '../../contract/pod-layout';
import { DATA_KEY } from '../../rules/names';
import { Field } from '../input/field';
import { FunctionModel, Mount } from '../model';

const RESERVED = ['/dev', '/dev/log', '/proc', '/sys', '/var'];

export function addMount(fn: FunctionModel, field: Field, given: string | undefined, mount: Mount): void {
  const path = posix.normalize(given ?? '').replace(/(.)\/$/, '$1');
  const isOurs = `${path}/`.startsWith(`${posix.dirname(CODE_DIR)}/`);
  if (!/^\/[^:\p{C}\p{Zl}\p{Zp}]+$/u.test(path) || RESERVED.includes(path) || isOurs) {
    field.drop('has no path that can be mounted on, so it was left out.', 'mounts');
  } else if (fn.mounts.has(path) && JSON.stringify(fn.mounts.get(path)) !== JSON.stringify(mount)) {
    field.drop('has a path that is already mounted on, so it was left out.', 'mounts');
  } else {
    fn.mounts.set(path, mount);
  }
}

/** An `emptyDir` or a `persistentVolumeClaim`. */
export function readStorage(volume: Field): Mount | undefined {
  if (volume.has('emptyDir')) {
    const options = volume.get('emptyDir');
    const inMemory = options.get('medium').text() === 'Memory' || undefined;
    return { kind: 'emptyDir', inMemory, sizeLimit: readBytes(options.get('sizeLimit')) };
  }
  const claim = volume.get('persistentVolumeClaim');
  const name = readObjectName(claim.get('claimName'));
  return name === undefined ? undefined : { kind: 'claim', name, readOnly: claim.get('readOnly').flag() || undefined };
}

/** Reads a container's `volumeMounts`, with the `volumes` of its pod. */
export function readVolumeMounts(fn: FunctionModel, container: Field, volumes: readonly Field[]): void {
  for (const item of container.get('volumeMounts').items()) {
    const name = item.get('name').text();
    const volume = volumes.find((candidate) => candidate.get('name').peek() === name);
    volume?.ignore('name');
    const mount = volume && readVolume(volume, item);
    if (mount !== undefined) {
      addMount(fn, item, item.get('mountPath').text(), mount);
    } else {
      item.drop(
        'has a volume that is no Secret, ConfigMap, claim or empty folder. Add it with addPodSpecPatch.',
        'mounts',
      );
    }
  }
}

function readVolume(volume: Field, use: Field): Mount | undefined {
  const readOnly = use.get('readOnly').flag();
  const kind = volume.has('secret') ? 'secret' : 'configMap';
  const files = readReference(volume.get(kind), kind);
  if (files === undefined) {
    const storage = readStorage(volume);
    if (storage?.kind !== 'claim') return storage;
    const subPath = use.get('subPath').matching(/^(?!\/|.*\.\.)[\x20-\x7e]+$/, 'a relative path');
    return { ...storage, readOnly: storage.readOnly || readOnly || undefined, subPath };
  }

  // 420 is 0644, which the API server fills in.
  volume.get(kind, 'defaultMode').differsFrom('420', '0644');
  const file = use.get('subPath').matching(DATA_KEY, 'a key');
  const keys = volume
    .get(kind, 'items')
    .items()
    .flatMap((item) => {
      const key = item.get('key').matching(DATA_KEY, 'a key');
      if (item.get('path').text() !== key) {
        item.get('path').drop('renames a key, which a mount cannot. The file has the name of the key.', 'mounts');
      }
      return key ?? [];
    });
  return { ...files, file, keys: file === undefined && keys.length > 0 ? keys : undefined };
}

/** The input does not say whether several nodes can mount an existing claim, and one pod is right either way. */
export function limitToOnePod(fn: FunctionModel): void {
  const claim = [...fn.mounts.values()].find((mount) => mount.kind === 'claim' && mount.bytes === undefined);
  const { scaling } = fn;
  const most = scaling?.kind === 'fixed' ? scaling.replicas : (scaling?.max ?? Infinity);
  if (claim?.kind !== 'claim' || fn.isJob || most <= 1) return;
  const sleeps = scaling?.kind === 'knative' || scaling?.kind === 'on-demand';
  fn.scaling = sleeps ? { ...scaling, min: scaling.min && 1, max: 1 } : { kind: 'fixed', replicas: 1 };
  fn.origin.guess(
    `The claim "${claim.name}" may be ReadWriteOnce, so at most one pod runs. If it is ReadWriteMany, give its mount ` +
      '`shared: true`, and raise the number of pods.',
    'scaling',
  );
}
