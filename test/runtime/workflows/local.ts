import { setTimeout as sleep } from 'node:timers/promises';
import { Admin, defineFlow, effectsFolder, Language, Run, scenarios } from './app';
import { describeRuns } from './conformance';
import { Function } from '../../../src';
import { LEASE_MS, TURN_TYPE } from '../../../src/contract/workflow-turn';
import { LocalApp, Report, systemClock } from '../../../src/local';
import { checkRuns } from '../../../src/operate/runs/check';
import { manifestsOf, until } from '../../nats/support/system';
import { useCallee } from '../support/callee';

function useApp(language: Language) {
  const effects = effectsFolder();
  const reports: Report[] = [];
  const app = new LocalApp({
    clock: systemClock,
    standIns: new Map(),
    advice: { standIn: String, values: String },
    report: (report) => void reports.push(report),
    onError: (error) => console.error(error),
  });
  const objectsOf = (isEdited: boolean, version?: number) =>
    manifestsOf((chart) => {
      const caller = new Function(chart, 'caller', {
        ...scenarios(language),
        handler: 'caller',
        env: { EFFECTS: effects },
      });
      defineFlow(chart, language, effects, { ...scenarios(language, isEdited), version }).grantInvoke(caller);
    });
  const deploy = async (...version: Parameters<typeof objectsOf>) =>
    (await app.load(objectsOf(...version), {})).replaced;
  const ready = deploy(false).then(() => app.listen(0));
  const admin: Admin = (path, request) => ready.then(() => app.jetStreams.administer(path, request));
  afterAll(() => app.stop());
  const start = (scenario: string, data?: object) => Run.start(admin, effects, scenario, data);
  return { admin, effects, reports, deploy, objectsOf, start, url: ready.then((port) => `http://localhost:${port}`) };
}

/** Workflows in one language, as `dev` runs them. */
export function describeLocalWorkflows(language: Language) {
  describe('a run', () => {
    const { admin, effects } = useApp(language);
    describeRuns(admin, effects);
  });

  describe('a workflow', () => {
    const { admin, effects, start, deploy, objectsOf, reports, url } = useApp(language);
    const frozen = useCallee();
    const call = async (request: object) => {
      const options = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(request),
      };
      return (await fetch(`${await url}/function/caller`, options)).json();
    };

    test('starts no step on the late receipt of a dispatcher that may have been replaced', async () => {
      const event = {
        attributes: { specversion: '1.0', id: 'e', source: '/s', type: 't', datacontenttype: 'application/json' },
        base64: btoa('{"scenario":"inOrder"}'),
      };
      const reporting = { url: frozen.url(), token: 'void', cursor: 0, openedAt: 0 };
      const body = JSON.stringify({ id: 'void', version: 1, startedAt: 0, uid: 'u', notices: [], event, reporting });
      const first = frozen.next();
      const ending = fetch(`${await url}/function/flow`, {
        method: 'POST',
        headers: { 'content-type': TURN_TYPE },
        body,
      });
      const receipt = (order?: string) => JSON.stringify({ receipts: [{ notices: [], cursor: 0, order }] });

      const late = await first;
      await sleep(LEASE_MS + 100);
      const second = frozen.next();
      late.end(receipt());
      (await second).end(receipt('drop'));
      expect(await (await ending).json()).toEqual({ outcome: 'yielded' });
      expect(new Run(admin, effects, 'void').effects).toEqual([]);
    });

    test('is steered by a function with a grant', async () => {
      const id = 'order 1/é';
      expect(await call({ method: 'start', id, data: { scenario: 'inOrder', given: 1 } })).toEqual({ answer: id });
      await call({ method: 'signal', id, name: 'go', data: 5 });
      expect(await call({ method: 'get', id, waitSeconds: 10 })).toMatchObject({
        answer: { status: 'succeeded', result: { signal: 5 } },
      });
      expect(await call({ method: 'get', id: 'none', waitSeconds: 0 })).toEqual({ answer: null });
      expect(await call({ method: 'cancel', id: 'none' })).toMatchObject({ thrown: 'WorkflowError', code: 404 });
      expect(await call({ method: 'start', data: 'x'.repeat(300_000), id: 'large' })).toMatchObject({ code: 413 });
      expect(await call({ alias: 'other', method: 'cancel', id })).toMatchObject({
        message: expect.stringContaining('"other"'),
      });
    });

    test('logs each line once, with its run and its step', async () => {
      const run = await start('logs');
      for (const name of ['first', 'second']) await run.is('waiting', name).then(() => run.signal(name));
      const lines = () =>
        reports.flatMap((report) =>
          report.type === 'log' && report.fields.runId === run.id ? [[report.message, report.fields.step]] : [],
        );
      await until(() => expect(lines().at(-1)).toEqual(['last', undefined]));
      expect(lines().map((line) => line.join(' ').trim())).toEqual([
        'begun',
        'in step a',
        'printed in step a',
        'printed',
        'between',
        'last',
      ]);
    });

    test('keeps nothing of a waiting run in its pod', async () => {
      for (let index = 0; index < 20; index++) await (await start('holds')).is('waiting', 'go');
      // In Node, a pooled socket keeps the context in which it was opened.
      expect((await (await start('countsHeld')).result())[1]).toBeLessThan(3);
    });

    test('goes on under new code, or pauses where that does not fit, as `runs check` foretells', async () => {
      const edits = ['ahead', 'renamed', 'removed', 'inserted', 'kind', 'throws'];
      const [ahead, ...broken] = await Promise.all(edits.map((edit) => start('edited', { edit })));
      const buggy = await start('buggy', { bug: 'property' });
      await Promise.all([...[ahead, ...broken].map((run) => run.is('waiting', 'go')), buggy.is('paused')]);

      const manifests = objectsOf(true).map((object) => ({ object }) as never);
      const [{ problems }] = await checkRuns(undefined, { url: await url, manifests });
      expect(problems.map(({ id }) => id).sort()).toEqual(broken.map(({ id }) => id).sort());

      await deploy(true);
      for (const run of [ahead, ...broken]) await run.signal('go');
      expect(await ahead.result()).toBe('post');
      for (const run of broken) {
        const [step, detail] =
          run === broken.at(-1) ? ['go', ', but the code goes on, returns or throws'] : ['charge', ''];
        const message = expect.stringContaining(`has stored "${step}"${detail}`);
        expect((await run.is('paused')).error).toMatchObject({ step, message });
        expect(run.effects).toEqual(['charge']);
      }
      await buggy.ask('retry');
      expect([await buggy.result(), buggy.effects]).toEqual(['mended', ['load']]);

      await deploy(false, 2);
      for (const run of broken) await run.ask('retry');
      for (const run of broken) expect([await run.result(), run.effects]).toEqual(['ship', ['charge', 'ship']]);
      const [{ head: old }, { head: latest }] = [await ahead.stored(), await (await start('roundTrip')).stored()];
      expect([old.version, latest.version]).toEqual([1, 2]);
    }, 60_000);
  });
}
