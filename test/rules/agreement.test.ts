import { EnvValue, Secret } from 'cdk8s-plus-27';
import { FileRules } from '../../src/constructs/function/packaging/left-out';
import { SourceFiles } from '../../src/importers/source/files';
import { fn, synth } from '../support/synth';

const KEY_BODY = `PRIVATE KEY-----\n${'A'.repeat(64)}\n`;

test.each([
  ['.npmrc', ''],
  ['.netrc', ''],
  ['.pypirc', ''],
  ['prod.env', ''],
  ['key.txt', `-----BEGIN RSA ${KEY_BODY}`],
  ['key.txt', `-----BEGIN ED25519 ${KEY_BODY}`],
])('an asset and an import both keep back %s %j', (path, text) => {
  expect(new FileRules([]).objection(path, Buffer.from(text))).toMatch(/private key|credentials/);
  expect([...new SourceFiles().add(path, Buffer.from(text)).withheld]).toEqual([['may hold credentials', [path]]]);
});

test('a function can use a Secret with a name as long as Kubernetes and "secret set" allow', () => {
  const name = 'a'.repeat(253);
  const app = synth((chart) => {
    const secret = Secret.fromSecretName(chart, 'secret', name);
    fn(chart, 'fn', { env: { KEY: EnvValue.fromSecretValue({ secret, key: 'key' }) } });
  });
  expect(app.container('fn').env).toContainEqual({ name: 'KEY', valueFrom: { secretKeyRef: { name, key: 'key' } } });
});
