import type { Input, InputRecord } from '../../../src/engine/ports';
import type { CreateInput, InputHost } from '../../../src/runtime/connectors/host';
import { log } from '../../../src/runtime/shared/log';

// Runs an input in the test's own process, where a test decides when a batch is acknowledged.

const opened: Input[] = [];

export function inputOf<T>(
  create: CreateInput<T>,
  settings: T,
  secrets: Readonly<Record<string, string>>,
  state: Map<string, Buffer> = new Map(),
): Input {
  const host: InputHost = {
    trigger: 'source',
    namespace: 'ns',
    log,
    port: 0,
    secret: (name) => secrets[name],
    loadState: async () => state,
  };
  const input = create(settings, host);
  opened.push(input);
  return input;
}

export async function closeInputs(): Promise<void> {
  await Promise.all(opened.splice(0).map((input) => input.close()));
}

/** Reads and acknowledges until it has this many records, and gives them as they were batched. */
export async function readBatches(input: Input, count: number): Promise<Array<readonly InputRecord[]>> {
  const batches: Array<readonly InputRecord[]> = [];
  const patience = AbortSignal.timeout(40_000);
  while (batches.flat().length < count) {
    const batch = await input.read(patience);
    patience.throwIfAborted();
    batches.push(batch.records);
    await batch.acknowledge();
  }
  return batches;
}
