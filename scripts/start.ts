// `npm start`: synthesizes examples/orders, and says what that wrote.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Yaml } from 'cdk8s';

const EXAMPLE = join('examples', 'orders');

const synth = spawnSync('cdk8s synth --no-check-upgrade', { cwd: EXAMPLE, encoding: 'utf8', shell: true });
if (synth.status !== 0) {
  console.error(synth.stdout + synth.stderr);
  process.exit(1);
}

for (const file of readdirSync(join(EXAMPLE, 'dist'))) {
  const path = join(EXAMPLE, 'dist', file);
  const objects: Array<{ kind: string; metadata: { name: string } }> = Yaml.load(path);
  console.log(`Wrote ${objects.length} objects to ${path}:\n`);
  for (const kind of new Set(objects.map((object) => object.kind))) {
    console.log(
      `  ${kind.padEnd(24)} ${objects
        .filter((object) => object.kind === kind)
        .map(({ metadata }) => metadata.name)
        .join(', ')}`,
    );
  }
}
console.log(`
They come from ${join(EXAMPLE, 'chart.ts')}, and need a cluster with Knative Eventing.
To try one that needs only Kubernetes:

  cd ${join('examples', 'hello')}
  npx cdk8s-fn apply -n hello --create-namespace
`);
