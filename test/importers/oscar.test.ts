import { OSCAR } from './fixtures';
import { importFiles, matching, mountsOf, secretOf } from './support';

test('a script becomes a job, which a channel starts in place of its bucket', async () => {
  const imported = await importFiles(OSCAR);
  const app = imported.synth();
  const job = app.one('CronJob', 'resize-events-job').spec.jobTemplate.spec;
  const pod = job.template.spec;
  expect(imported.text('functions/resize/resize.sh')).toBe(OSCAR['resize.sh'].replaceAll('\r', ''));
  expect(pod.imagePullSecrets).toEqual([{ name: 'registry' }]);
  expect(pod.containers[0]).toMatchObject({
    image: 'example.com/magick:7',
    command: expect.arrayContaining(['bash', expect.stringMatching(/\/resize.sh$/)]),
    env: expect.arrayContaining([
      { name: 'WIDTH', value: '100' },
      { name: 'TMP_OUTPUT_DIR', value: '/tmp/output' },
    ]),
    resources: { limits: { cpu: '500m', memory: '1Gi', 'nvidia.com/gpu': '1' } },
  });
  expect(secretOf(pod.containers[0], 'LICENCE')).toEqual({ name: 'resize-credentials', key: 'LICENCE' });
  expect(mountsOf(pod)).toEqual({
    '/cache': { persistentVolumeClaim: { claimName: 'resize' } },
    '/tmp/output': { emptyDir: {} },
  });
  expect(job.backoffLimit).toBe(0);
  expect(app.one('PersistentVolumeClaim', 'resize').spec.resources.requests.storage).toBe('2Gi');
  expect(app.queues).toMatchObject([
    { hub: expect.stringMatching(/\/images-in$/), target: { cronJob: 'resize-events-job' } },
  ]);
  expect(imported.notes).toEqual(
    matching(
      /^guess fdl.yaml:4 .*user 1000/,
      /^guess fdl.yaml:4 Every job is stopped after an hour/,
      /^supply fdl.yaml:6 The script reads INPUT_FILE_PATH, which/,
      /^guess fdl.yaml:6 The job fails at the first command that fails/,
      /^supply fdl.yaml:13 LICENCE is a secret/,
      /^supply fdl.yaml:14 Nothing watches the bucket "images\/in"/,
      /^supply fdl.yaml:15 Nothing uploads results to "images\/out"/,
      /^guess fdl.yaml:16 This is a new, empty claim/,
      /^guess fdl.yaml:16 The size was rounded up/,
      /^guess fdl.yaml:21 Each route with `anyHost`/,
      /^dropped fdl.yaml:22 `storage_providers`/,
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
