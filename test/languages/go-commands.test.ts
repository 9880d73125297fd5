import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Code, Function, Runtime } from '../../src';
import { GO_PROGRAM } from '../../src/contract/go-build';
import { CODE_DIR } from '../../src/contract/pod-layout';
import { synthTo } from '../images/support/app';
import { TestRegistry } from '../images/support/registry';
import { startDev } from '../local/dev-process';
import { runCli } from '../runner/support/cli';
import { projectWith } from '../support/project';
import { folderWith } from '../support/synth';

jest.setTimeout(240_000);

const answering = (expression: string) => `package greet

import "net/http"

func Handler(w http.ResponseWriter, r *http.Request) { w.Write([]byte(${expression})) }
`;

test('under `dev`, an edit is live, and an error of the compiler is shown until the next good edit', async () => {
  const cwd = projectWith({
    'cdk8s.yaml': 'app: node main.js\n',
    'main.js': `
      const { App, Chart } = require('cdk8s');
      const { Cluster, Code, Function, Runtime } = require('cdk8s-fn');
      const app = new App();
      Cluster.configure(app, { imageRepository: 'example.com/shop' });
      new Function(new Chart(app, 'app'), 'greet', { code: Code.fromAsset('greet'), runtime: Runtime.GO });
      app.synth();`,
    'greet/greet.go': answering('"one"'),
  });
  const dev = startDev(cwd);
  const edit = (expression: string, shown: RegExp) => {
    dev.forget();
    writeFileSync(join(cwd, 'greet/greet.go'), answering(expression));
    return dev.prints(shown);
  };
  expect(await dev.call('/function/greet')).toEqual({ status: 200, text: 'one' });

  await edit('"two"', /Reloaded/);
  expect(await dev.call('/function/greet')).toEqual({ status: 200, text: 'two' });
  await edit('three', /greet\.go:5:\d+: undefined: three/);
  await edit('"four"', /Reloaded/);
  expect(await dev.call('/function/greet')).toEqual({ status: 200, text: 'four' });
});

test('`publish` gives each platform its own program, beside the data', async () => {
  const registry = await TestRegistry.start();
  try {
    await registry.pushBase('base:1');
    const code = Code.fromAsset(folderWith({ 'main.go': 'package main\n\nfunc main() {}\n', 'names.txt': 'Ann' }));
    const runtime = Runtime.go({ image: `${registry.host}/base:1` });
    const { outdir, image } = await synthTo(
      { imageRepository: `${registry.host}/shop` },
      (chart) => new Function(chart, 'greet', { code, runtime }),
    );
    expect(await runCli(['publish', '-f', outdir], { env: { DOCKER_CONFIG: folderWith({}) } })).toMatchObject({
      code: 0,
    });

    const { platforms } = await registry.pull(image);
    const found = Object.entries(platforms).map(([name, { files, layers }]) => {
      const { mode, content } = layers[1].get(`${CODE_DIR.slice(1)}/${GO_PROGRAM}`)!;
      return { name, files: files.sort(), mode, machine: content.readUInt16LE(18) };
    });
    const files = [GO_PROGRAM, 'names.txt'].sort();
    expect(found).toEqual([
      { name: 'amd64', files, mode: 0o755, machine: 62 },
      { name: 'arm64', files, mode: 0o755, machine: 183 },
    ]);
  } finally {
    registry.close();
  }
});
