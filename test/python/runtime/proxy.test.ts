import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { proxyFor } from '../../../src/rules/proxy';

const HOSTS = ['a.test', 'login.a.test:8443', 'nota.test', '10.1.2.3', '[fd00::1]', 'localhost', '127.0.0.2', '[::1]'];
const EXCLUSIONS = [
  ...['', '*', 'a.test', '.a.test', '*.a.test', 'b.test, A.TEST', 'a.test:443', 'a.test:8443'],
  ...['10.1.2.3', '10.1.2.3:443', '10.0.0.0/8', '10.2.0.0/16', '10.0.0.0/99', 'fd00::/8', '[fd00::1]:443'],
];
const SCRIPT = `
import json, os, sys
from urllib.parse import urlsplit
from fn_proxy import proxy_for
for address, os.environ["NO_PROXY"] in json.load(sys.stdin):
    url = urlsplit(address)
    print(proxy_for(url.hostname, url.port or 443) or "direct")`;

test("both runtimes choose the same way to an issuer's keys", () => {
  const cases = HOSTS.flatMap((host) => EXCLUSIONS.map((exclusions) => [`https://${host}`, exclusions]));
  const env = { PATH: process.env.PATH, https_proxy: 'proxy:3128' };
  const cwd = join(__dirname, '../../../src/runtime/python/modules/jwt');
  const options = { cwd, env, input: JSON.stringify(cases), encoding: 'utf8' } as const;
  const ways = execFileSync('python3', ['-B', '-c', SCRIPT], options).trim().split('\n');
  expect(cases.map((given, index) => [...given, ways[index]])).toEqual(
    cases.map(([address, NO_PROXY]) => [
      address,
      NO_PROXY,
      proxyFor(new URL(address), { ...env, NO_PROXY }) ?? 'direct',
    ]),
  );
  expect(new Set(ways)).toEqual(new Set(['direct', 'proxy:3128']));
});
