// Files of an earlier build would otherwise be packed.
import { rmSync } from 'node:fs';

rmSync('dist', { recursive: true, force: true });
rmSync('tsconfig.tsbuildinfo', { force: true });
