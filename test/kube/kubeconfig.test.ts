import { delimiter, join } from 'node:path';
import { loadContext } from '../../src/kube/client/kubeconfig';
import { proxyFor } from '../../src/rules/proxy';
import { folderWith, kubeconfigFor } from '../runner/support/cli';

describe('kubeconfig', () => {
  const folder = folderWith({
    'one/config': kubeconfigFor(
      { server: 'https://one', 'certificate-authority': 'ca.crt' },
      { exec: { command: './login' } },
      'shared',
    ),
    'two/config': kubeconfigFor({ server: 'https://shadowed' }, {}, 'shared'),
    'three/config': kubeconfigFor({ server: 'https://three' }, { exec: { command: 'aws' } }, 'third'),
    contexts: { contexts: [{ name: 'mixed', context: { cluster: 'third', user: 'shared', namespace: 'shop' } }] },
    empty: '',
    broken: 'users:\n- user: {token: *s3cret}',
    '.kube/config': kubeconfigFor({ server: 'https://home' }),
  });
  const env = (...files: string[]) => ({
    HOME: folder,
    KUBECONFIG: files.map((file) => join(folder, file)).join(delimiter),
  });

  test('the first file to set the current context or a name wins, and missing and empty files are passed over', () => {
    const context = loadContext(
      undefined,
      undefined,
      env('missing', 'empty', 'one/config', 'two/config', 'three/config'),
    );
    expect(context).toMatchObject({ name: 'shared', namespace: 'default', cluster: { server: 'https://one' } });
  });

  test('a context may draw on several files, and paths are relative to their own', () => {
    const files = env('contexts', 'one/config', 'three/config');
    const mixed = {
      namespace: 'shop',
      cluster: { server: 'https://three' },
      user: { exec: { command: join(folder, 'one/login') } },
    };
    expect(loadContext(undefined, 'mixed', files)).toMatchObject(mixed);
    expect(loadContext(undefined, 'shared', files).cluster['certificate-authority']).toBe(join(folder, 'one/ca.crt'));
    expect(loadContext(undefined, 'third', files).user.exec?.command).toBe('aws');
  });

  test('a named file comes before KUBECONFIG, which comes before the home folder', () => {
    expect(loadContext(join(folder, 'three/config'), undefined, env('one/config')).name).toBe('third');
    expect(loadContext(undefined, undefined, env()).cluster.server).toBe('https://home');
    expect(() => loadContext(undefined, undefined, env('missing'))).toThrow(/There is no kubeconfig at .*missing\./);
  });

  test.each<[string | undefined, string[], RegExp]>([
    ['prod', ['one/config', 'three/config'], /no context named "prod"\. Choose one with --context: shared, third\./],
    [undefined, ['contexts'], /sets no current context/],
    ['mixed', ['contexts'], /needs a server for the cluster "third"/],
    ['mixed', ['contexts', 'three/config'], /needs the user "shared"/],
    [undefined, ['broken'], /broken:2: (?!.*s3cret)/],
  ])('context %s of %s is an error', (context, files, message) => {
    expect(() => loadContext(undefined, context, env(...files))).toThrow(message);
  });
});

test.each([
  ['https://api.example.com', '', true],
  ['https://api.example.com', 'other.com, example.com', false],
  ['https://example.com', '.example.com', true],
  ['https://api.example.com', '*.example.com', false],
  ['https://badexample.com', 'example.com', true],
  ['https://api.example.com:6443', 'example.com:443', true],
  ['https://api.example.com', 'example.com:443', false],
  ['https://api.example.com', '*', false],
  ['https://10.1.2.3', '10.0.0.0/8', false],
  ['https://11.1.2.3', '10.0.0.0/8,10.0.0.0/99', true],
  ['https://[fd00::1]', 'fd00::/8', false],
  ['https://127.0.0.1:6443', '', false],
  ['https://[::1]', '', false],
  ['https://localhost', '', false],
  ['http://api.example.com', '', false],
])('%s with NO_PROXY=%s goes through HTTPS_PROXY: %s', (server, exclusions, isProxied) => {
  expect(proxyFor(new URL(server), { https_proxy: 'proxy:3128', NO_PROXY: exclusions })).toBe(
    isProxied ? 'proxy:3128' : undefined,
  );
});
