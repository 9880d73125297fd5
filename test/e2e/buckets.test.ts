import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart, Duration, Size } from 'cdk8s';
import { eventually, useNamespace } from './cluster';
import { Bucket, Cluster, Code, Eventing, JetStream, JobFunction, Runtime, Source, Trigger } from '../../src';
import { evaluate, importFiles, inFolder } from '../importers/support';
import { ObjectStore, STORE_KEYS } from '../sources/support/object-store';
import { ROOT } from '../support/run';

const { namespace, kubectl, cli, apply } = useNamespace('buckets');

const EXAMPLE = join(
  process.env.CORPUS_DIR ?? join(ROOT, '../shared/corpus'),
  'oscar/grayify-mount/grayify-mount.yaml',
);
const BUCKET = 'grayifymount';
/** The corpus has no scripts. This one has no quotes, as many have not. */
const GRAYIFY = `#!/bin/bash
echo "Converting $STORAGE_OBJECT_KEY"
convert $INPUT_FILE_PATH -type Grayscale $TMP_OUTPUT_DIR/$(basename $INPUT_FILE_PATH)
`;
/** Writes what a script can see, and can leave a link to what the uploader sees. */
const INSPECT = `
name=$(basename "$INPUT_FILE_PATH")
case $name in
  link*) ln -s /proc/self/environ "$TMP_OUTPUT_DIR/$name" ;;
  *) (umask 077; { env; cat /proc/[0-9]*/environ "$K_EVENT_PATH"/* || true; } > "$TMP_OUTPUT_DIR/$name.txt") ;;
esac`;
/** Two pixels, red and blue. */
const COLOURED = Buffer.concat([Buffer.from('P6\n2 1\n255\n'), Buffer.of(255, 0, 0, 0, 0, 255)]);
const NAME = '-a b;$(touch x)é.ppm';

let minio: ObjectStore;
beforeAll(async () => {
  minio = await ObjectStore.minio(process.env.E2E_HOST_ADDRESS ?? '10.250.0.1');
  await minio.create(BUCKET);
});
afterAll(() => minio?.stop());

/** The imported example, with the edits that a user would make, and a second job on its output. */
async function importedChain() {
  const imported = await importFiles({ 'grayify.yaml': readFileSync(EXAMPLE), 'script.sh': GRAYIFY });
  const main = imported.main
    .replace("'http://minio.minio:9000'", `'${minio.endpoint}'`)
    .replace("'ghcr.io/grycap/imagemagick'", "'localhost/imagemagick:1'");
  const [Imported] = Object.values<typeof Chart>(evaluate(main));
  return (base: Chart) => {
    const events = new JetStream(base, 'events', { size: Size.mebibytes(64), image: process.env.E2E_NATS_IMAGE });
    Cluster.configure(base, { eventing: Eventing.jetStream(events) });
    const chart = inFolder(imported.write(), () => new Imported(base, 'oscar', { namespace }));
    const bucket = chart.node.children.find((child): child is Bucket => child instanceof Bucket)!;
    const runtime = Runtime.shell({ image: process.env.E2E_BUSYBOX_IMAGE ?? 'busybox:1.37' });
    new Trigger(chart, 'on-gray', {
      source: Source.bucket(bucket, { prefix: 'out/', pollInterval: Duration.seconds(1), output: { prefix: 'seen/' } }),
      target: new JobFunction(chart, 'inspect', { code: Code.fromInline(INSPECT), runtime, user: 999, retries: 0 }),
    });
  };
}

test("OSCAR's grayify turns a file in one prefix into one in another, which starts a second job", async () => {
  const literals = Object.entries(STORE_KEYS).map((entry) => `--from-literal=${entry.join('=')}`);
  await kubectl('create', 'secret', 'generic', 'minio-keys', ...literals);
  await apply(await importedChain());

  await Promise.all([minio.put(BUCKET, `in/${NAME}`, COLOURED), minio.put(BUCKET, 'out/link')]);
  const seen = String(await eventually(() => minio.get(BUCKET, `seen/${NAME}.txt`), 180));
  const pixels = [...(await minio.get(BUCKET, `out/${NAME}`)).subarray(-6)];
  const [red, blue] = [pixels[0], pixels[3]];
  expect(pixels).toEqual([red, red, red, blue, blue, blue]);
  expect(red).toBeGreaterThan(blue);
  expect(seen).toContain(`STORAGE_OBJECT_KEY=out/${NAME}`);
  expect(seen).not.toMatch(new RegExp(`AWS_|${STORE_KEYS.AWS_SECRET_ACCESS_KEY}`));

  const { stdout: log } = await cli(['logs', 'grayifymount']);
  expect(log).toMatch(
    /Downloaded "s3:\/\/grayifymount\/in\/-a b.*\n.*Converting in\/-a b.*\n.*Uploaded "s3:\/\/grayifymount\/out\/-a b/,
  );

  const refused = await cli(['invoke', 'inspect', '--trigger', 'on-gray', '-d', '{"key":"out/link"}']);
  expect([refused.status, refused.stdout + refused.stderr]).toEqual([
    1,
    expect.stringContaining('is a link or a special file'),
  ]);
  const { functions } = JSON.parse((await cli(['status', '-o', 'json'])).stdout);
  expect(functions).toMatchObject([
    { name: 'grayifymount', image: 'localhost/imagemagick:1', ready: true, lastRun: { status: 'succeeded' } },
    { name: 'inspect', problems: expect.arrayContaining([expect.stringMatching(/"upload" exited .*is a link/)]) },
  ]);
  expect(await minio.keys(BUCKET, 'seen/')).toEqual([`seen/${NAME}.txt`]);
}, 480_000);
