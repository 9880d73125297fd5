// What the events of a workflow's queues stand for: a run's turns, and its calls to functions.
import type { Ending } from './endings';
import { isJson } from './limits';
import type { TryResult } from './operations';
import { readCall } from './outbox';
import type { Ask } from './questions';
import type { Turns } from './turns';
import type { WorkflowPorts } from './writer';
import type { QueueConfig } from '../../contract/dispatcher';
import { MAX_VALUE_BYTES } from '../../contract/workflow';
import { type Turn, TURN_TYPE } from '../../contract/workflow-turn';
import type { CloudEvent } from '../../runtime/shared/cloud-event';
import { derivedId } from '../../runtime/shared/ids';
import { isJsonType, mediaType } from '../../runtime/shared/payload';
import type { Caller, Outcome } from '../delivery';
import { isRetried, reasonOf, type Result } from '../delivery-rules';
import type { Item } from '../lines';
import type { Leg, Stored } from '../ports';
import type { Sender } from '../sender';

export interface QueueSetting {
  readonly workflow: string;
  readonly queue: QueueConfig;
  readonly ports: WorkflowPorts;
  readonly sender: Sender;
  readonly ask: Ask;
  /** That of the queue's lead. */
  readonly ended: AbortSignal;
}

const MAX_PAUSE_MS = 60_000;

/** Gives a run its turns until it can only wait. */
export class TurnDelivery implements Caller {
  constructor(
    private readonly setting: QueueSetting,
    private readonly turns: Turns,
  ) {}

  public async call([{ stored }]: readonly Item[]): Promise<Outcome[]> {
    const { workflow, ports, ask, ended } = this.setting;
    const { subject, due = 0 } = stored.event.attributes;
    const id = decodeURIComponent(subject);
    try {
      for (let isConfirmed = false; !ended.aborted; isConfirmed = true) {
        const turn = await this.turns.open(id, Number(due), isConfirmed);
        if (turn === undefined) return ['finished'];
        const { token, cursor: from } = turn.reporting!;
        await ask(workflow, 'close', { token, from, ending: await this.play(turn), isLocal: ports.runs.isLocal });
      }
    } catch (error) {
      if (!ended.aborted) return [later(this.setting, stored, id, error)];
    }
    return ['untried'];
  }

  private async play(turn: Turn): Promise<Ending> {
    const { traceparent } = turn.event.attributes;
    const attributes = { id: turn.uid, datacontenttype: TURN_TYPE, ...(traceparent && { traceparent }) };
    const leg = legOf(this.setting.queue, { attributes, body: Buffer.from(JSON.stringify(turn)) }, () => turn.uid);
    const result = await this.setting.sender.send({ leg, storedBytes: 0 });
    const body = result.answer?.body.toString() ?? '';
    const ending: Ending | undefined = result.succeeded && isJson(body) ? JSON.parse(body) : undefined;
    return ending?.outcome ? ending : { outcome: 'broken', reason: reasonOf(result), isFinal: result.isUnavailable };
  }
}

/** Makes one try of a call. Its run decides on the next. */
export class CallDelivery implements Caller {
  constructor(private readonly setting: QueueSetting) {}

  public async call([{ stored }]: readonly Item[]): Promise<Outcome[]> {
    const { workflow, queue, ports, sender, ask, ended } = this.setting;
    const { caller, event } = readCall(stored.event);
    try {
      if (!(await ask(workflow, 'isAwaited', caller)).isAwaited) return ['finished'];
      const leg = legOf(queue, event, () => derivedId([caller.uid, caller.call]));
      const startedAt = ports.clock.now();
      const result = await sender.send({ leg, storedBytes: event.body.length });
      ports.observer.tried(leg, { result });
      await ask(workflow, 'settle', {
        ...caller,
        result: { ms: ports.clock.now() - startedAt, ...tryResultOf(result) },
      });
      return ['finished'];
    } catch (error) {
      return [ended.aborted ? 'untried' : later(this.setting, stored, caller.id, error)];
    }
  }
}

function legOf(queue: QueueConfig, event: CloudEvent, key: Leg['key']): Leg {
  return { queue, role: 'call', to: queue.target, event, key, attempt: 1, isFirst: true };
}

function tryResultOf(result: Result): TryResult {
  const { succeeded, answer } = result;
  if (!succeeded) {
    const error = { type: 'InvokeError', message: reasonOf(result), status: answer?.status };
    return isRetried(result) ? { error } : { error, retries: 0 };
  }
  if (answer === undefined || answer.body.length === 0) return {};
  if (answer.body.length > MAX_VALUE_BYTES) return { valueBytes: answer.body.length };
  const text = answer.body.toString();
  return {
    value: isJsonType(mediaType(answer.headers['content-type'] ?? '')) && isJson(text) ? text : JSON.stringify(text),
  };
}

/** Such an event never becomes a dead letter, as its run would then wait for ever. */
function later({ workflow, ports }: QueueSetting, { marks }: Stored, runId: string, error: unknown): Outcome {
  const attempts = (marks.attempts ?? 0) + 1;
  const { message: reason } = error as Error;
  if (attempts === 1) ports.observer.warn('A run must wait for its store', { workflow, runId, reason });
  return { marks: { attempts, reason }, due: ports.store.now() + Math.min(500 * 2 ** attempts, MAX_PAUSE_MS) };
}
