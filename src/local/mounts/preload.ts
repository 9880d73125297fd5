// Only root could mount a volume at its path, so `node:fs` is made to look for that path in the container's folder.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { fileURLToPath } from 'node:url';
import { isAtOrBelow, type Redirects, REDIRECTS_ENV } from './contract';

const TAKES_TWO_PATHS = /^(rename|copyFile|cp|link)(Sync)?$/;
const { root, paths }: Redirects = JSON.parse(process.env[REDIRECTS_ENV] ?? '{"paths":[]}');

function redirect(value: unknown): unknown {
  const path =
    typeof value === 'object' && value instanceof URL && value.protocol === 'file:' ? fileURLToPath(value) : value;
  return typeof path === 'string' && isAtOrBelow(path, paths) && !isAtOrBelow(path, [root]) ? root + path : value;
}

for (const api of [fs, fs.promises] as Record<string, unknown>[]) {
  for (const [name, original] of Object.entries(api)) {
    if (typeof original !== 'function' || !/^[a-z]/.test(name)) continue;
    const count = TAKES_TWO_PATHS.test(name) ? 2 : 1;
    api[name] = new Proxy(original, {
      apply: (target, self, args: unknown[]) =>
        Reflect.apply(
          target,
          self,
          args.map((arg, index) => (index < count ? redirect(arg) : arg)),
        ),
    });
  }
}
syncBuiltinESMExports();
