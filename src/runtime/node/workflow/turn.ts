import { type Asker, createWorkflow } from './context';
import { isBug, Misuse, toRunError } from './errors';
import { type Asked, Ledger, type Request, type StepRequest } from './ledger';
import { Reporter } from './reporter';
import { type StepSetting, Try } from './step';
import { storable } from './values';
import { MAX_VALUE_BYTES, UNDO_PREFIX } from '../../../contract/workflow';
import {
  HEARTBEAT_MS,
  LEASE_MS,
  MAX_CONFIRMATIONS,
  type Receipt,
  type Turn,
  TURN_MS,
  type TurnEnding,
} from '../../../contract/workflow-turn';
import type { Logger, LogMethod, WorkflowHandler } from '../../shared/handler';

/** In characters. What is over waits for the next report. */
const MAX_REPORT_LENGTH = 1024 * 1024;
const WAITING: TurnEnding = { outcome: 'waiting' };
const YIELDED: TurnEnding = { outcome: 'yielded' };

/** Runs the handler once, until it ends or can only wait. What is then left of it never goes on, and is garbage. */
export class TurnPlayer implements Asker {
  public readonly id: string;
  public readonly version: number;
  public readonly log: Logger;
  private readonly ownLog: Logger;
  private readonly ledger = new Ledger((asked) => this.onDropped(asked));
  private readonly mapNames = new Set<string>();
  private readonly running = new Map<Logger, Try>();
  /** Operations as JSON. */
  private readonly unreported: string[] = [];
  /** Steps that a broken turn may have run. Only their results let them be undone. */
  private readonly inDoubt: Asked[] = [];
  private readonly startedAt = performance.now();
  private cursor: number;
  /** When the turn was last known not to be void. */
  private confirmedAt: number;
  /** Set while a step waits for that. */
  private needsConfirming = false;
  private confirmations = 0;
  private movedAt = this.startedAt;
  /** Set when the handler has ended. Undos may follow. */
  private verdict?: TurnEnding;
  private undoing?: 'due' | 'under way';
  /** Set when nothing more may start. */
  private halt?: TurnEnding;
  private isScheduled = false;
  private isReporting = false;
  private isQuiet = false;
  private isToYield = false;
  private onEnd?: (ending: TurnEnding) => void;

  /** @param isLeaving Whether the pod is stopping, or the dispatcher has hung up. */
  constructor(
    private readonly turn: Turn,
    private readonly setting: StepSetting,
    private readonly isLeaving: () => boolean,
  ) {
    this.id = turn.id;
    this.version = turn.version;
    this.cursor = turn.reporting?.cursor ?? 0;
    this.confirmedAt = this.startedAt - (Date.now() - (turn.reporting?.openedAt ?? 0));
    this.ownLog = setting.parts.createLogger(setting.ids);
    const unlessReplayed =
      (level: keyof Logger): LogMethod =>
      (message, fields) =>
        void (this.isReplaying || this.ownLog[level](message, fields));
    const [debug, info, warn, error] = (['debug', 'info', 'warn', 'error'] as const).map(unlessReplayed);
    this.log = { debug, info, warn, error };
  }

  public get cancelledBy(): Error | undefined {
    return this.ledger.cancelledBy;
  }

  public play(handler: WorkflowHandler): Promise<TurnEnding> {
    const { parts, event } = this.setting;
    const heartbeat = setInterval(() => this.beat(), HEARTBEAT_MS);
    this.ledger.take(this.turn.notices);
    return new Promise((resolve) => {
      this.onEnd = (ending) => (clearInterval(heartbeat), resolve(ending));
      void parts.withLogger(this.log, async () => {
        try {
          this.onReturn(await handler(event, createWorkflow(this)));
        } catch (error) {
          this.onThrow(error);
        }
        this.schedule();
      });
    });
  }

  public guard<T>(ask: () => Promise<unknown>): Promise<T> {
    this.schedule();
    if (this.running.has(this.setting.parts.currentLogger())) return this.refuseInStep();
    try {
      if (this.onEnd && !this.halt && !this.verdict) return ask() as Promise<T>;
    } catch (error) {
      this.pause(error);
    }
    return new Promise(() => {});
  }

  public reserve(name: string): void {
    this.checkName(name);
    this.mapNames.add(name);
  }

  public ask(request: Request): Promise<unknown> {
    const { name, kind } = request;
    this.checkName(name);
    if ((this.ledger.storedKind(name) ?? kind) === kind) return this.ledger.ask(request);
    this.halt ??= { outcome: 'mismatch', stored: name, asked: name };
    return new Promise(() => {});
  }

  /** An earlier turn has run this part of the code, and has written its lines. */
  private get isReplaying(): boolean {
    return !this.turn.reporting || (this.ledger.last?.index ?? 0) < (this.turn.seen ?? 0);
  }

  private checkName(name: string): void {
    if (this.ledger.has(name) || this.mapNames.has(name)) {
      throw new Misuse(`The name "${name}" is used twice in one run. In a loop, add the index to it.`, name);
    }
  }

  /** It rejects, so that the step ends. */
  private refuseInStep(): Promise<never> {
    const { name } = this.running.get(this.setting.parts.currentLogger())!.step;
    const error = new Misuse(
      `The step "${name}" uses \`workflow\`, and a replay does not run it. Move that out.`,
      name,
    );
    this.pause(error);
    return Promise.reject(error);
  }

  private onReturn(value: unknown): void {
    const { unstarted, given } = this.ledger;
    const forgotten = [...unstarted].find(({ after, request }) => after === given && /step|invoke/.test(request.kind));
    const name = forgotten?.request.name;
    if (name) throw new Misuse(`The handler returned without awaiting "${name}". Add \`await\`.`, name);
    const result = storable(value, "The run's result");
    if (result !== undefined && Buffer.byteLength(result) > MAX_VALUE_BYTES) {
      const size = `${Buffer.byteLength(result)} bytes, and the limit is ${MAX_VALUE_BYTES}`;
      throw new Misuse(`The run's result has ${size}. Store it elsewhere, and return a reference.`);
    }
    this.verdict = { outcome: 'returned', result };
    this.ledger.abandon();
    this.inDoubt.length = 0;
  }

  private onThrow(error: unknown): void {
    if (isBug(error)) return this.pause(error);
    const failure = toRunError(error);
    if (error !== this.cancelledBy && failure.step === undefined) this.log.error('The handler failed', { error });
    this.verdict = { outcome: 'threw', error: failure };
    this.undoing = 'due';
    this.ledger.abandon();
  }

  private onDropped(asked: Asked): void {
    const { request, after } = asked;
    // What is asked in the same breath as a throw was never started.
    const hadTime = this.verdict === undefined || after < this.ledger.given;
    const mayHaveRun = this.turn.followsBreak && hadTime && !this.isReplaying;
    if (mayHaveRun && request.kind === 'step' && request.undo) this.inDoubt.push(asked);
  }

  private pause(error: unknown): void {
    if (this.halt) return;
    const { step = this.ledger.last?.name, ...rest } = toRunError(error);
    if (this.turn.reporting) this.ownLog.error('The workflow has a bug', { step, error });
    this.halt = { outcome: 'bug', error: { ...rest, step } };
  }

  /** A tick that is queued by a promise job runs when no such job is left, so the code has gone as far as it can. */
  private schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    queueMicrotask(() => process.nextTick(() => this.advance()));
  }

  private advance(): void {
    this.isScheduled = false;
    if (!this.onEnd) return;
    if (!this.halt) {
      if (this.ledger.settleNext()) return this.schedule();
      this.startAsked();
    }
    this.movedAt = performance.now();
    if (this.isReporting) return;
    if (this.unreported.length > 0 || this.needsConfirming) this.report();
    else if (this.running.size === 0) this.onRest();
  }

  private startAsked(): void {
    const { ledger, inDoubt, turn } = this;
    if (ledger.awaited.size === 0 && inDoubt.length === 0) return;
    const { stray, unstarted } = ledger;
    // The undos that are stored are asked for later.
    if (stray !== undefined && !(this.undoing === 'due' && stray.startsWith(UNDO_PREFIX))) {
      // An undo is not what the code has asked for.
      const asked = this.verdict ? undefined : [...unstarted][0]?.request.name;
      this.halt = { outcome: 'mismatch', stored: stray, asked };
    } else if (!turn.reporting) {
      this.halt = WAITING;
    } else {
      this.isToYield ||= this.isLeaving() || performance.now() - this.startedAt > TURN_MS;
      const mayRun = !this.isToYield && performance.now() - this.confirmedAt < LEASE_MS;
      const hasSteps = (): boolean => inDoubt.length > 0 || [...unstarted].some(({ request }) => 'work' in request);
      this.needsConfirming = !mayRun && !this.isToYield && hasSteps();
      if (mayRun) inDoubt.splice(0).forEach((asked) => this.run(asked));
      for (const asked of unstarted) {
        if ('work' in asked.request && !mayRun) continue;
        unstarted.delete(asked);
        if ('work' in asked.request) this.run(asked);
        else this.unreported.push(JSON.stringify(asked.request));
      }
    }
  }

  private run({ request, attempt }: Asked): void {
    const attempted = new Try(this.setting, request as StepRequest, attempt);
    const end = (): void => void (this.running.delete(attempted.log), this.schedule());
    this.running.set(attempted.log, attempted);
    attempted.run().then(
      (operation) => (this.unreported.push(JSON.stringify(operation)), end()),
      (error) => (this.pause(error), end()),
    );
  }

  /** No step runs, and all is reported. */
  private onRest(): void {
    const { ledger, verdict } = this;
    if (this.halt) this.end(this.halt);
    else if (ledger.unstarted.size > 0 || this.inDoubt.length > 0) this.end(YIELDED);
    else if (ledger.awaited.size > 0 && this.isQuiet) this.end(WAITING);
    else if (ledger.awaited.size > 0) this.report(true);
    else if (this.undoing === 'due') void this.undo();
    else if (verdict) this.end(ledger.stray === undefined ? verdict : { outcome: 'mismatch', stored: ledger.stray });
  }

  private async undo(): Promise<void> {
    this.undoing = 'under way';
    try {
      for (const { request, result } of this.ledger.undoable()) {
        const { name, undo, backoffSeconds } = request;
        this.schedule();
        await this.ledger.ask({
          kind: 'undo',
          name: UNDO_PREFIX + name,
          work: (step) => undo!(result, step),
          backoffSeconds,
        });
      }
    } catch (error) {
      this.halt ??= { outcome: 'bug', error: toRunError(error) };
    }
    this.schedule();
  }

  private report(isIdle = false): void {
    const { url, token } = this.turn.reporting!;
    let length = 0;
    const excess = this.unreported.findIndex((operation) => (length += operation.length) > MAX_REPORT_LENGTH);
    const operations = this.unreported.splice(0, excess < 0 ? Infinity : excess + 1).join(',');
    const fields = `"token":${JSON.stringify(token)},"cursor":${this.cursor},"operations":[${operations}]`;
    const reporter = Reporter.of(url);
    this.confirmations = this.needsConfirming ? this.confirmations + 1 : 0;
    const sentAt = this.confirmations < MAX_CONFIRMATIONS ? performance.now() : undefined;
    this.needsConfirming = false;
    this.isReporting = true;
    (isIdle ? reporter.sendAlone(`{${fields},"isIdle":true}`) : reporter.send(`{${fields}}`)).then(
      (receipt) => this.onReceipt(receipt, isIdle, sentAt),
      (error) => {
        this.ownLog.warn('The dispatcher took no report, so the turn ends', { error });
        this.end(YIELDED);
      },
    );
  }

  private onReceipt({ notices, cursor, order }: Receipt, wasIdle: boolean, sentAt = performance.now()): void {
    if (order === 'drop') return this.end(YIELDED);
    this.isReporting = false;
    this.isToYield ||= order === 'yield';
    this.isQuiet = wasIdle && notices.length === 0;
    this.confirmedAt = sentAt;
    this.cursor = cursor;
    this.ledger.take(notices);
    this.schedule();
  }

  private beat(): void {
    const { timeoutMs } = this.setting;
    if (this.isReporting) return;
    if (this.running.size > 0) return this.report();
    if (performance.now() - this.movedAt < timeoutMs) return;
    this.pause(new Misuse(`The handler has awaited something outside a step for ${timeoutMs} ms. Move it into one.`));
    this.schedule();
  }

  private end(ending: TurnEnding): void {
    for (const attempted of this.running.values()) {
      attempted.abort(new DOMException('The turn of this step has ended.', 'AbortError'));
    }
    this.onEnd?.(ending);
    this.onEnd = undefined;
  }
}
