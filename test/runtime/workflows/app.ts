import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart, Duration } from 'cdk8s';
import { Code, Function, Runtime, Workflow, WorkflowProps } from '../../../src';
import type { StoredRun } from '../../../src/contract/workflow';
import { timelineOf } from '../../../src/rules/run-timeline';
import { until } from '../../nats/support/system';
import { ROOT } from '../../support/run';

export type Language = 'node' | 'python';

export function scenarios(language: Language, isEdited = false) {
  const source = readFileSync(join(__dirname, 'code', language === 'node' ? 'scenarios.cjs' : 'scenarios.py'), 'utf8');
  const edited = source
    .replace('IS_EDITED = false', 'IS_EDITED = true')
    .replace('IS_EDITED = False', 'IS_EDITED = True');
  return {
    code: Code.fromInline(isEdited ? edited : source),
    runtime: language === 'node' ? Runtime.NODE_24 : Runtime.PYTHON_3_13,
  };
}

/** The workflow `flow`, which may invoke itself and `callee`. @param effects The folder in which its steps leave their traces. */
export function defineFlow(chart: Chart, language: Language, effects: string, props: Partial<WorkflowProps> = {}) {
  const env = { EFFECTS: effects, NODE_OPTIONS: '--expose-gc' };
  const flow = new Workflow(chart, 'flow', { ...scenarios(language), env, timeout: Duration.seconds(3), ...props });
  const code = Code.fromInline(
    'exports.handler = ({ data }) => data.n ? data.n * 2 : new Response("No", { status: 422 });',
  );
  new Function(chart, 'callee', { code, runtime: Runtime.NODE_24 }).grantInvoke(flow);
  flow.grantInvoke(flow, { alias: 'self' });
  return flow;
}

/** Not in /tmp, which a local pod has one of its own for. It goes with the test file. */
export function effectsFolder(): string {
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, '.cache/effects-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export type Admin = (path: string, request: object) => Promise<any>;

let count = 0;

/** One run, as an operator steers it. */
export class Run {
  public static async start(admin: Admin, effects: string, scenario: string, data: object = {}) {
    const run = new Run(admin, effects, `${scenario}-${++count}`);
    await run.ask('start', { data: JSON.stringify({ scenario, ...data }) });
    return run;
  }

  constructor(
    private readonly admin: Admin,
    private readonly folder: string,
    public readonly id: string,
  ) {}

  public get effects(): string[] {
    const file = join(this.folder, this.id);
    return existsSync(file) ? readFileSync(file, 'utf8').trimEnd().split('\n') : [];
  }

  public ask(verb: string, request: object = {}) {
    return this.admin(`/runs/${verb}`, { workflow: 'flow', id: this.id, ...request });
  }

  public signal(name: string, data?: unknown) {
    return this.ask('signal', { name, data: JSON.stringify(data) });
  }

  public openGate(): void {
    writeFileSync(join(this.folder, `${this.id}.open`), '');
  }

  public async stored(): Promise<StoredRun> {
    return (await this.ask('show')).run;
  }

  /** Waits for a status, and for the step that it then waits for. */
  public is(status: string, waitsFor?: string) {
    return until(async () => {
      const run = timelineOf(await this.stored());
      if (
        run.status !== status ||
        (waitsFor && !run.steps.some((step) => step.name === waitsFor && step.status === 'waiting'))
      ) {
        throw new Error(
          `It is not ${status} ${waitsFor ?? ''}: ${JSON.stringify([run.status, run.error, run.steps.map((step) => [step.name, step.status])])}`,
        );
      }
      return run;
    }, 6);
  }

  public async result() {
    const { resultJson } = await this.is('succeeded');
    return resultJson && JSON.parse(resultJson);
  }

  public has(effect: string) {
    return until(() => expect(this.effects).toContain(effect), 6);
  }
}
