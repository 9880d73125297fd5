import { OSCAR } from './fixtures';
import { Imported, importFiles, matching, mountsOf, secretOf } from './support';
import { envOf } from '../support/synth';

/** Imports the fixture with other inputs and outputs, and perhaps more providers. */
function importWith(input: string, output: string, providers = '') {
  const text = OSCAR['fdl.yaml'].replace(/input: .*/, `input: [${input}]`).replace(/output: .*/, `output: [${output}]`);
  return importFiles({ ...OSCAR, 'fdl.yaml': text + providers });
}

/** The settings of the connectors, and of the containers that upload. */
function storageOf(imported: Imported) {
  const app = imported.synth();
  const jsonOf = (container: any, name: string) => (envOf(container)[name] ? [JSON.parse(envOf(container)[name])] : []);
  return {
    inputs: app
      .all('Deployment')
      .flatMap(({ spec }) => jsonOf(spec.template.spec.containers[0], 'CDK8S_FN_CONNECTOR'))
      .map(({ settings }) => settings),
    outputs: app
      .all('CronJob')
      .flatMap(({ spec }) => jsonOf(spec.jobTemplate.spec.template.spec.containers[0], 'CDK8S_FN_TRANSFER')),
  };
}

test('a script becomes a job, which its bucket starts', async () => {
  const imported = await importFiles(OSCAR);
  const app = imported.synth();
  const job = app.one('CronJob', 'resize-events-job').spec.jobTemplate.spec;
  const pod = job.template.spec;
  const [download, script] = pod.initContainers;
  expect(imported.text('functions/resize/resize.sh')).toBe(OSCAR['resize.sh'].replaceAll('\r', ''));
  expect(pod.imagePullSecrets).toEqual([{ name: 'registry' }]);
  expect(script).toMatchObject({
    image: 'example.com/magick:7',
    command: expect.arrayContaining(['bash', expect.stringMatching(/\/resize.sh$/)]),
    env: expect.arrayContaining([
      { name: 'WIDTH', value: '100' },
      { name: 'TMP_OUTPUT_DIR', value: '/var/cdk8s-fn/files/output' },
    ]),
    resources: { limits: { cpu: '500m', memory: '1Gi', 'nvidia.com/gpu': '1' } },
  });
  expect(secretOf(script, 'LICENCE')).toEqual({ name: 'resize-credentials', key: 'LICENCE' });
  expect(mountsOf({ ...pod, containers: [script] })['/cache']).toEqual({
    persistentVolumeClaim: { claimName: 'resize' },
  });
  expect(secretOf(download, 'AWS_SECRET_ACCESS_KEY').name).toBe('minio-keys');
  expect(secretOf(pod.containers[0], 'AWS_SECRET_ACCESS_KEY').name).toBe('s3-aws-keys');
  expect(storageOf(imported)).toMatchObject({
    inputs: [{ bucket: { name: 'images', endpoint: 'http://minio.minio:9000' }, prefix: 'in/' }],
    outputs: [{ bucket: { name: 'images', region: 'us-east-1' }, output: { prefix: 'out/', suffixes: ['png'] } }],
  });
  expect(job.backoffLimit).toBe(0);
  expect(app.one('PersistentVolumeClaim', 'resize').spec.resources.requests.storage).toBe('2Gi');
  expect(app.queues).toMatchObject([{ input: { kind: 'connector' }, target: { cronJob: 'resize-events-job' } }]);
  expect(imported.notes).toEqual(
    matching(
      /^guess fdl.yaml:4 .*user 1000/,
      /^guess fdl.yaml:4 Every job is stopped after an hour/,
      /^guess fdl.yaml:6 The job fails at the first command that fails/,
      /^supply fdl.yaml:13 LICENCE is a secret/,
      /^supply fdl.yaml:14 The keys of this store were not copied.* secret set minio-keys AWS_ACCESS_KEY_ID/,
      /^guess fdl.yaml:14 OSCAR's own MinIO is taken to be at/,
      /^supply fdl.yaml:15 The keys of this store were not copied.* s3-aws-keys /,
      /^guess fdl.yaml:15 No region is named/,
      /^guess fdl.yaml:16 This is a new, empty claim/,
      /^guess fdl.yaml:16 The size was rounded up/,
      /^guess fdl.yaml:21 Each route with `anyHost`/,
      /^dropped fdl.yaml:22 `storage_providers`/,
    ),
  );
});

test("each input is a trigger, and a provider's address is kept but not its keys", async () => {
  const imported = await importWith(
    '{ storage_provider: minio.edge, path: /raw/a/b/ }, { storage_provider: minio.default, path: whole }',
    '{ storage_provider: minio.edge, path: raw/done }',
    "  minio:\n    edge: { endpoint: 'https://edge.example.com', region: far, access_key: edge-user, secret_key: edge-secret-1234 }\n",
  );
  const edge = { name: 'raw', endpoint: 'https://edge.example.com', region: 'far' };
  const upload = { bucket: edge, output: { prefix: 'done/' } };
  const { inputs, outputs } = storageOf(imported);
  expect(inputs).toMatchObject([
    { bucket: edge, prefix: 'a/b/' },
    { bucket: { name: 'whole' }, prefix: '' },
  ]);
  expect(outputs).toEqual([upload, upload]);
  expect(imported.everything).not.toMatch(/edge-user|edge-secret/);
});

test("an endpoint with a login is not copied, and the store's keys go to no host", async () => {
  const providers = "  minio:\n    edge: { endpoint: 'https://me:hunter2hunter2@edge.example.com' }\n";
  const imported = await importWith('{ storage_provider: minio.edge, path: raw }', '', providers);
  expect(storageOf(imported).inputs[0].bucket.endpoint).toMatch(/\.invalid$/);
  expect(imported.notes).toContainEqual(expect.stringMatching(/^supply fdl.yaml:14 No address is given/));
  expect(imported.everything).not.toContain('hunter2');
});

test.each([
  ['a second one', 'minio, path: images/a }, { storage_provider: minio, path: images/b', 1, /a job has one `output`/],
  ['one below its input', 'minio, path: images/in/done', 0, /each would start the job again/],
  ['one with no S3 API', 'onedata.space, path: results', 0, /on MinIO or S3/],
])('an output that cannot be kept is reported: %s', async (_, output, kept, cause) => {
  const imported = await importWith('{ storage_provider: minio, path: images/in }', `{ storage_provider: ${output} }`);
  expect(storageOf(imported).outputs).toHaveLength(kept);
  expect(imported.notes.filter((note) => note.includes('Nothing uploads'))).toEqual(matching(cause));
});

test('an input with no S3 API becomes a channel, and its script still has a folder to write to', async () => {
  const imported = await importWith('{ storage_provider: webdav.dcache, path: images/in }', '');
  const app = imported.synth();
  expect(app.queues).toMatchObject([{ hub: expect.stringMatching(/\/images-in$/) }]);
  const pod = app.one('CronJob').spec.jobTemplate.spec.template.spec;
  expect(mountsOf(pod)[envOf(pod.containers[0]).TMP_OUTPUT_DIR]).toEqual({ emptyDir: {} });
  expect(imported.notes).toEqual(
    expect.arrayContaining(
      matching(/^supply .* The script reads INPUT_FILE_PATH/, /^supply .* Nothing watches "images/),
    ),
  );
});

test('an exposed service becomes a function that runs its script', async () => {
  const app = (await importFiles(OSCAR)).synth();
  expect(app.container('gallery')).toMatchObject({
    image: 'example.com/web:1',
    // Kubernetes turns $$ back into $.
    command: ['sh', '-c', 'exec web --started "$$(date)"\n'],
    readinessProbe: { httpGet: { path: '/system/services/gallery/exposed/up', port: 8000 } },
    resources: { limits: { cpu: '200m', memory: '256Mi' } },
  });
  expect(app.one('HorizontalPodAutoscaler').spec).toMatchObject({
    minReplicas: 2,
    maxReplicas: 5,
    metrics: [{ resource: { target: { averageUtilization: 50 } } }],
  });
  expect(app.one('Ingress').spec.rules[0].http.paths[0].path).toBe('/system/services/gallery/exposed');
});

test.each(['true', 'perhaps'])('a service with `set_auth: %s` gets no open route', async (value) => {
  const imported = await importFiles({
    ...OSCAR,
    'fdl.yaml': OSCAR['fdl.yaml'].replace('expose: {', `expose: { set_auth: ${value},`),
  });
  expect(imported.synth().all('Ingress')).toEqual([]);
  expect(imported.notes).toContainEqual(expect.stringMatching(/^supply fdl.yaml:21 OSCAR asked callers to log in/));
});

test('a service with a node port had no Ingress, and gets none', async () => {
  const imported = await importFiles({
    ...OSCAR,
    'fdl.yaml': OSCAR['fdl.yaml'].replace('expose: {', 'expose: { nodePort: 30080,'),
  });
  expect(imported.synth().all('Ingress')).toEqual([]);
  expect(imported.notes).toContainEqual(expect.stringMatching(/^guess fdl.yaml:21 .* a node port .* Source.http/));
});

test('a missing script gets a placeholder that fails', async () => {
  const imported = await importFiles({ 'fdl.yaml': OSCAR['fdl.yaml'] });
  expect(imported.text('functions/resize/resize.sh')).toMatch(/^# TODO\(supply\)[^]*exit 1/);
  expect(imported.notes).toContainEqual(
    expect.stringMatching(/^supply fdl.yaml:6 The script "resize.sh" was not found/),
  );
  expect(imported.synth().queues).toMatchObject([{ target: { cronJob: 'resize-events-job' } }]);
});
