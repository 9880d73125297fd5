import { closeTurn } from './endings';
import { noticesFrom, turnOf } from './notices';
import { fireTimers, takeReport } from './operations';
import type { Answerers } from './questions';
import type { Run } from './run';
import type { Slot } from './run-table';
import type { Writer } from './writer';
import type { Receipt, Report, Turn } from '../../contract/workflow-turn';
import { randomId } from '../../runtime/shared/ids';

/** An idle turn waits so long for a call or a timer, as that costs less than another replay. */
const LINGER_MS = 1000;
const DROP: Receipt = { notices: [], cursor: 0, order: 'drop' };

/** Opens and closes the turns of one workflow's runs, and takes their reports. */
export class Turns implements Pick<Answerers, 'report' | 'close'> {
  constructor(private readonly writer: Writer) {}

  /**
   * Opens a turn if the run needs one. Otherwise it stores all that the run waits for, so that its event may be finished.
   *
   * @param notBefore The time of a timer that has fired, which proves more than this engine's clock.
   * @param isConfirmed Whether this engine has stored a change since it read the event.
   */
  public open(id: string, notBefore: number, isConfirmed: boolean): Promise<Turn | undefined> {
    const { writer } = this;
    return writer.table.use(id, async (slot) => {
      const now = Math.max(writer.now(), notBefore);
      const turn = await slot.lock.run(async () => slot.run && this.begin(slot, slot.run, now));
      await (turn || isConfirmed ? slot.stored : Promise.all([slot.stored, writer.table.confirm()]));
      const { run } = slot;
      if (run === undefined) return undefined;
      if (turn) this.sendMeanwhile(slot, run);
      else await Promise.all([writer.send(slot, run), writer.arm(slot, run, now)]);
      return turn;
    });
  }

  public readonly report: Answerers['report'] = async ({ reports, isLeaving }) => ({
    receipts: await Promise.all(
      reports.map((report) =>
        this.writer.table.use(runIdIn(report.token), (slot) => this.take(slot, report, isLeaving)),
      ),
    ),
  });

  public readonly close: Answerers['close'] = ({ token, ...closing }) =>
    this.writer.table.use(runIdIn(token), async (slot) => {
      const apply = (now: number): void => closeTurn(slot.run!, closing, now);
      await this.writer.change(slot, () => (slot.run?.head.turn === token ? { wakes: false, apply } : undefined));
      return {};
    });

  private begin(slot: Slot, run: Run, now: number): Turn | undefined {
    const { config, ports, table } = this.writer;
    const { head, entries } = run;
    const [length, hadTurn] = [entries.length, head.turn !== undefined];
    // Its event has come again, so whoever had that turn is gone.
    if (hadTurn) Object.assign(head, { turn: undefined, isInDoubt: true });
    fireTimers(run, now);
    if (head.setbacks?.due !== undefined && head.setbacks.due <= now) {
      head.setbacks = { ...head.setbacks, due: undefined };
    }
    if (run.isQueued) head.turn = `${randomId()} ${head.id}`;
    if (head.turn !== undefined || hadTurn || entries.length > length) void table.save(slot);
    run.quietAt = undefined;
    const url = ports.runs.reportsUrl(config);
    return head.turn === undefined
      ? undefined
      : turnOf(run, { url, token: head.turn, cursor: entries.length, openedAt: ports.clock.now() });
  }

  private async take(slot: Slot, report: Report, isLeaving: boolean): Promise<Receipt> {
    const { writer } = this;
    const { isLocal, replaysEachStep } = writer.ports.runs;
    let receipt = await this.receive(slot, report);
    const { run } = slot;
    if (receipt === DROP || run === undefined) return DROP;
    this.sendMeanwhile(slot, run);

    const mustYield = isLeaving || run.head.status === 'paused';
    if (report.isIdle && receipt.notices.length === 0 && !mustYield && !isLocal) {
      const until = writer.now() + LINGER_MS;
      const isCalling = (): boolean => [...run.open].some(({ kind }) => kind === 'invoke');
      while (receipt !== DROP && receipt.notices.length === 0 && writer.now() < until && !writer.closed.aborted) {
        const due = Math.min(run.due ?? Infinity, isCalling() ? until : Infinity);
        if (due > until) break;
        if (run.entries.length === receipt.cursor) await writer.nextChange(slot, Math.max(1, due - writer.now()));
        receipt = await this.receive(slot, report);
        this.sendMeanwhile(slot, run);
      }
    }
    if (receipt === DROP) return DROP;
    run.quietAt = report.isIdle && receipt.notices.length === 0 ? receipt.cursor : undefined;
    const hasStepped = replaysEachStep && report.operations.some((operation) => 'attempt' in operation);
    return mustYield || hasStepped ? { ...receipt, order: 'yield' } : receipt;
  }

  /** The receipt tells only what is stored. */
  private async receive(slot: Slot, report: Report): Promise<Receipt> {
    const { writer } = this;
    let isSaved = false;
    const receipt = await slot.lock.run(async () => {
      const { run } = slot;
      if (run?.head.turn !== report.token) return DROP;
      const [now, { length }] = [writer.now(), run.entries];
      takeReport(run, report, writer.config, now);
      fireTimers(run, now);
      isSaved = run.entries.length > length;
      if (isSaved) void writer.table.save(slot);
      return { notices: noticesFrom(run, report.cursor), cursor: run.entries.length };
    });
    // Steps start or are dropped on a receipt, so an engine that has been replaced must give none.
    const changesNothing = report.isIdle && receipt !== DROP && receipt.notices.length === 0;
    await (isSaved || changesNothing ? slot.stored : writer.table.confirm());
    return receipt;
  }

  /** What fails here is sent once more, before the run's event is finished. */
  private sendMeanwhile(slot: Slot, run: Run): void {
    if (run.open.size === 0 && run.cancelIndex === undefined) return;
    this.writer.table.use(slot.id, () => this.writer.send(slot, run)).catch(() => undefined);
  }
}

function runIdIn(token: string): string {
  return token.slice(token.indexOf(' ') + 1);
}
