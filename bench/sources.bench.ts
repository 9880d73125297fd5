// Each source beside a bare client that does the same hops. `SOURCES=kafka` chooses some of bench/sources/KIND.ts.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { compareWithBareClient, Contest } from './sources/harness';

const FOLDER = join(__dirname, 'sources');

async function main(): Promise<void> {
  const kinds = readdirSync(FOLDER).flatMap((file) => /^(?!harness)(\w+)\.ts$/.exec(file)?.slice(1) ?? []);
  for (const kind of process.env.SOURCES?.split(',') ?? kinds) {
    const { default: prepare }: { default: () => Promise<Contest> } = await import(join(FOLDER, `${kind}.ts`));
    const contest = await prepare();
    await compareWithBareClient(kind, contest).finally(() => contest.stop());
  }
}

void main();
