import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve, sep } from 'node:path';
import { CODE_ARCHIVE_FILE, CODE_DIR, type CodeArchive } from '../../contract/pod-layout';
import { RuntimeEnv } from '../../contract/runtime-config';

/** The folder that holds the user's files: the mount itself, or a temporary one if the mount holds an archive. */
export async function openCodeFolder(): Promise<string> {
  const mount = resolve(process.env[RuntimeEnv.CODE_DIR] || CODE_DIR);
  const archive = join(mount, CODE_ARCHIVE_FILE);
  if (!existsSync(archive)) return mount;
  const { gunzipSync } = await import('node:zlib');
  return unpack(JSON.parse(gunzipSync(readFileSync(archive)).toString()));
}

function unpack(archive: CodeArchive): string {
  const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-'));
  // A pod's /tmp outlives its container, so each restart would add a copy.
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(archive)) {
    const path = resolve(folder, name);
    if (!path.startsWith(folder + sep)) {
      throw new Error(`The code archive holds "${name}", which is outside the code folder.`);
    }
    mkdirSync(dirname(path), { recursive: true });
    // Any of them may be a program.
    writeFileSync(path, 'text' in content ? content.text : Buffer.from(content.base64, 'base64'), { mode: 0o755 });
  }
  return folder;
}
