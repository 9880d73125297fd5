// Files of an earlier build would otherwise be packed.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

rmSync('dist', { recursive: true, force: true });
rmSync('tsconfig.tsbuildinfo', { force: true });
// Git leaves one behind when its folder moves.
for (const path of readdirSync('src', { recursive: true, encoding: 'utf8' })) {
  if (path.endsWith('.generated.ts')) rmSync(join('src', path));
}
