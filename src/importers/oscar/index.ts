import { readExposed } from './expose';
import { readScript } from './script';
import { Storage } from './storage';
import { Field } from '../input/field';
import { textOf } from '../input/variables';
import { FunctionModel, Source } from '../model';
import { Format, Project } from '../project';
import { setEnvSecret, setEnvText } from '../settings/env';
import { readImage } from '../settings/image';
import { readAnnotations, readLabels } from '../settings/metadata';
import { addMount } from '../settings/mounts';
import { readObjectName, toName } from '../settings/names';
import { readPullSecret } from '../settings/pod-spec';
import { readBytes, readMillicores } from '../settings/quantities';

const GIBIBYTE = 1024 ** 3;
const DEFAULT_MILLICORES = 200;
const DEFAULT_MEMORY = 256 * 1024 * 1024;

/** The Functions Definition Language. */
export const oscar: Format = {
  platform: 'OSCAR',
  signature: /functions["']?\s*:[^]*\boscar["']?\s*:/i,
  recognises: (document) =>
    document.has('functions') && document.get('functions').has('oscar') && !document.has('provider'),

  async read(documents, project) {
    const before = project.functions.length;
    for (const document of documents) {
      const providers = document.get('storage_providers');
      providers.drop("was left out, but for the `endpoint` and `region` of each bucket's store.");
      document.get('clusters').drop('holds addresses and credentials that only OSCAR used, so none of it was copied.');
      const storage = new Storage(providers);
      // Each item is a map from the name of a cluster to a service.
      const services = document
        .get('functions', 'oscar')
        .items()
        .flatMap((item) => (item.has('image') ? [item] : item.entries()));
      services.forEach((service) => readService(project, service, storage));
    }
    const functions = project.functions.slice(before);
    functions[0]?.origin.guess(
      'Every image runs as user 1000, where OSCAR let it be root. Set `user` on one that needs another.',
      'chart',
    );
    functions
      .find(({ isJob }) => isJob)
      ?.origin.guess('Every job is stopped after an hour, where OSCAR set no limit. Set `timeout` for more.', 'chart');
  },
};

function readService(project: Project, service: Field, storage: Storage): void {
  const name = service.get('name');
  const fn = project.addFunction(name.text() ?? '', name.or(service), undefined, service);
  const image = readImage(service.get('image'), fn.origin);
  fn.hasWritableRoot = true;

  if (service.get('expose').isSet) {
    readExposed(project, fn, service, image);
  } else {
    fn.isJob = true;
    const hasObjects = readJobTriggers(project, fn, service, storage).every(({ kind }) => kind === 'bucket');
    fn.code = { kind: 'script', image: textOf(image), ...readScript(project, fn, service.get('script'), hasObjects) };
  }

  for (const entry of service.get('environment', 'variables').entries()) setEnvText(fn, entry, entry.key);
  for (const entry of service.get('environment', 'secrets').entries()) {
    setEnvSecret(fn, entry, entry.key, 'is a secret');
  }
  fn.resources = {
    cpu: { limit: readMillicores(service.get('cpu')) ?? DEFAULT_MILLICORES },
    memory: { limit: readBytes(service.get('memory')) ?? DEFAULT_MEMORY },
    ephemeralStorage: { request: readBytes(service.get('ephemeral_storage_request')) },
  };
  if (service.get('enable_gpu').flag()) fn.gpu = { count: 1 };
  readLabels(service.get('labels').entries(), fn.labels);
  readAnnotations(service.get('annotations').entries(), fn.podAnnotations);
  service
    .get('image_pull_secrets')
    .items()
    .forEach((item) => readPullSecret(fn, item));
  readVolume(fn, service.get('volume'));

  service
    .get('mount')
    .drop('was left out, as nothing here mounts a bucket. Use Mount.claim() with a driver for it.', 'mounts');
  service.get('log_level').drop("was for OSCAR's supervisor, which is gone.");
  // Which build of the supervisor to use.
  service.ignore('alpine');
  ['enable_sgx', 'file_stage_in', 'image_prefetch'].forEach((key) => service.get(key).differsFrom('false'));
}

/** Adds a trigger for each way that OSCAR started a job, and gives their sources. A channel stands in for what is no bucket. */
function readJobTriggers(project: Project, fn: FunctionModel, service: Field, storage: Storage): Source[] {
  const add = (source: Source, inputs: Field[]): Source => {
    const target = { kind: 'function', fn } as const;
    project.addTrigger({ name: `${fn.name}-events`, origin: inputs[0] ?? fn.origin, inputs, source, target });
    return source;
  };
  const inputs = service.get('input').items();
  const folders = inputs.map((input) => storage.folderOf(input));
  const watched = folders.filter((folder) => folder !== undefined);
  const output = storage.outputOf(service.get('output').items(), watched);
  if (inputs.length === 0) {
    const name = toName(`${fn.name}-requests`, 'job');
    fn.origin.guess(
      `In place of OSCAR's /job and /run, each event on the channel "${name}" starts a Job. No result comes back.`,
    );
    return [add({ kind: 'channel', channel: { name } }, [])];
  }
  return inputs.map((input, index) => {
    const folder = folders[index];
    if (folder !== undefined) return add({ kind: 'bucket', ...folder, output }, [input]);
    const name = toName(input.get('path').text() ?? fn.name, 'bucket');
    input.supply(
      `Nothing watches ${input.get('path').shown}, which is no bucket of MinIO or S3. Send its notifications to the channel "${name}", and have the script download the file.`,
      'source',
    );
    return add({ kind: 'channel', channel: { name } }, [input]);
  });
}

function readVolume(fn: FunctionModel, volume: Field): void {
  if (!volume.isSet) return;
  const name = readObjectName(volume.get('name')) ?? fn.name;
  const size = readBytes(volume.get('size'));
  // cdk8s-plus writes a claim's size in whole gibibytes.
  const bytes = size && Math.ceil(size / GIBIBYTE) * GIBIBYTE;
  if (bytes !== size) volume.get('size').guess('The size was rounded up to whole gibibytes.', 'mounts');
  volume.get('lifecycle_policy').differsFrom('retain');
  addMount(fn, volume, volume.get('mount_path').text(), { kind: 'claim', name, bytes });
  volume.guess(
    bytes === undefined
      ? `The volume is taken to be the claim "${name}", in this chart's namespace.`
      : "This is a new, empty claim. The cluster's default storage class must allow ReadWriteMany.",
    'mounts',
  );
}
