import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export function findChromium(): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const found = process.env.CHROMIUM ?? folders.map((folder) => join(folder, 'chromium')).find(existsSync);
  if (found !== undefined) return found;
  throw new Error("These tests need Chromium, such as Debian's. Put `chromium` on the PATH, or its path in CHROMIUM.");
}
