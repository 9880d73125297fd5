import * as inputs from './inputs';
import type { Answerers, Start } from './questions';
import { Run } from './run';
import type { Slot } from './run-table';
import type { Writer } from './writer';
import { hasEnded, JOURNAL_FORMAT, MAX_NAME_LENGTH, type RunHead, type StoredRun } from '../../contract/workflow';
import { MAX_GET_WAIT_MS, type RunSelection, type RunState } from '../../contract/workflow-api';
import { randomId } from '../../runtime/shared/ids';
import { Refusal } from '../../runtime/shared/refusal';

const EXPORT_PAGE_BYTES = 4 * 1024 * 1024;
const SUFFIX_LENGTH = 12;

/** What callers and operators can ask of one workflow's runs. */
export function answersOf(writer: Writer): Omit<Answerers, 'report' | 'close'> {
  const { table, config } = writer;
  const unknown = (id: string): never => {
    throw new Refusal(404, `The workflow "${config.name}" has no run "${id}". An ended one is deleted after a time.`);
  };
  const existing = ({ id, run }: Slot): Run => run ?? unknown(id);
  const change = (id: string, decide: (run: Run) => inputs.Input | undefined): Promise<Pick<RunHead, 'status'>> =>
    table.use(id, async (slot) => {
      await writer.change(slot, () => decide(existing(slot)));
      return { status: existing(slot).head.status };
    });
  const show = (id: string): Promise<StoredRun | undefined> =>
    table.use(id, async (slot) => {
      const stored = slot.run && { head: listed(slot.run.currentHead()), entries: [...slot.run.entries] };
      await slot.stored;
      return stored;
    });
  const list = async ({ statuses, after }: Omit<RunSelection, 'workflow'>): ReturnType<Answerers['list']> => {
    const { heads, next } = await writer.journals.heads(after);
    return { runs: heads.filter(({ status }) => statuses?.includes(status) ?? true).map(listed), next };
  };

  return {
    start: (request) => start(writer, request),
    signal: ({ id, name, data, key }) => change(id, (run) => inputs.signal(run, name, data, key)).then(() => ({})),
    cancel: ({ id, force = false }) => change(id, (run) => inputs.cancel(run, force)),
    retry: ({ id }) => change(id, inputs.retry),
    get: async ({ id, waitMs = 0 }) => ({ run: await get(writer, id, Math.min(waitMs, MAX_GET_WAIT_MS)) }),
    show: async ({ id }) => ({ run: (await show(id)) ?? unknown(id) }),
    list,

    /** A page of heads may hold gigabytes of journals, so `after` also says how far into it the last answer came. */
    async export({ statuses, after }) {
      const [page, lastId = '']: [string | null, string?] = after === undefined ? [null] : JSON.parse(after);
      const { runs: heads, next } = await list({ statuses, after: page ?? undefined });
      const runs: StoredRun[] = [];
      let bytes = 0;
      for (const id of heads
        .map((head) => head.id)
        .filter((one) => one > lastId)
        .sort()) {
        const run = await show(id);
        if (run === undefined) continue;
        runs.push(run);
        bytes += JSON.stringify(run).length;
        if (bytes > EXPORT_PAGE_BYTES) return { runs, next: JSON.stringify([page, id]) };
      }
      return { runs, next: next && JSON.stringify([next]) };
    },

    async import({ runs }) {
      runs.forEach(checkImported);
      const added = await Promise.all(runs.map((run) => create(writer, run.head.id, () => imported(run), 'new')));
      return { count: added.filter(Boolean).length };
    },

    isAwaited: ({ id, ...ref }) =>
      table.use(id, async ({ run }) => {
        const isAwaited = run !== undefined && inputs.waitingFor(run, ref) !== undefined;
        // A no drops the call for good.
        if (!isAwaited) await table.confirm();
        return { isAwaited };
      }),

    settle: ({ id, result, ...ref }) =>
      table.use(id, async (slot) => {
        let input: inputs.Input | undefined;
        await writer.change(slot, () => (input = slot.run && inputs.settleCall(slot.run, ref, result)));
        if (input === undefined) await table.confirm();
        return {};
      }),
  };
}

async function start(
  writer: Writer,
  { id, event, identity, parent, admission }: Start,
): ReturnType<Answerers['start']> {
  const { version } = writer.config;
  const begin = (now: number): StoredRun => ({
    head: {
      format: JOURNAL_FORMAT,
      id,
      uid: randomId(),
      version,
      status: 'running',
      startedAt: now,
      updatedAt: now,
      length: 1,
    },
    entries: [{ type: 'start', event, identity, parent, at: now }],
  });
  if (await create(writer, id, begin, admission)) return { id, isNew: true };
  const isOther =
    identity !== undefined && (await writer.table.use(id, async ({ run }) => run?.start.identity !== identity));
  if (!isOther) return { id, isNew: false };
  const own = `${id.slice(0, MAX_NAME_LENGTH - SUFFIX_LENGTH - 1)}-${identity.slice(0, SUFFIX_LENGTH)}`;
  return start(writer, { id: Buffer.from(own).toString(), event, admission });
}

/** Gives false if a run has the id. */
function create(
  writer: Writer,
  id: string,
  make: (now: number) => StoredRun,
  admission: Start['admission'],
): Promise<boolean> {
  return writer.table.use(id, async (slot) => {
    let isNew = false;
    const apply = (now: number): void => {
      slot.run = new Run(make(now));
      isNew = true;
    };
    await writer.change(slot, () => (slot.run ? undefined : { wakes: true, apply }), admission);
    return isNew;
  });
}

function get(writer: Writer, id: string, waitMs: number): Promise<RunState | undefined> {
  return writer.table.use(id, async (slot) => {
    const isOver = (): boolean => slot.run === undefined || slot.run.hasEnded || slot.run.head.status === 'paused';
    if (waitMs > 0 && !isOver()) await writer.nextChange(slot, waitMs, isOver);
    const { run } = slot;
    const state = run && { id, status: run.head.status, result: run.end?.result, error: run.head.error };
    await slot.stored;
    return state;
  });
}

/** Whoever has the token of a turn can report its steps. */
function listed(head: RunHead): RunHead {
  return { ...head, turn: undefined, isInDoubt: head.isInDoubt || head.turn !== undefined || undefined };
}

function checkImported({ head, entries }: StoredRun): void {
  if (head?.format > JOURNAL_FORMAT) {
    throw new Refusal(400, `The run "${head.id}" is from a later version of cdk8s-fn. Upgrade the app first.`);
  }
  if (typeof head?.id !== 'string' || entries?.[0]?.type !== 'start' || entries.length !== head.length) {
    throw new Refusal(400, `The run "${head?.id}" is not whole. Import the file as "queues export" wrote it.`);
  }
}

/** Its timers and calls were in queues, so it sends them again. */
function imported({ head, entries }: StoredRun): StoredRun {
  const sent = hasEnded(head.status) ? entries.length : undefined;
  return { head: { ...head, turn: undefined, armed: undefined, setbacks: undefined, sent }, entries };
}
