import { Admin, Run } from './app';

/** What holds for each language, on each store. */
export function describeRuns(admin: Admin, effects: string) {
  const start = (scenario: string, data?: object) => Run.start(admin, effects, scenario, data);
  const test = it.concurrent;

  test('steps, a sleep and a wait run once each, in order', async () => {
    const run = await start('inOrder', { given: 7 });
    await run.is('waiting', 'go');
    await run.signal('go', { by: 'ann' });
    expect(await run.result()).toEqual({
      first: 'a',
      signal: { by: 'ann' },
      last: 'b',
      given: 7,
      id: run.id,
      version: 1,
    });
    expect(run.effects).toEqual(['a', 'b']);
    expect(await run.ask('start', { data: '{}' })).toEqual({ id: run.id, isNew: false });
    await expect(run.signal('go')).rejects.toThrow('has ended');
  });

  test('a result has been through JSON, the first time too', async () => {
    expect(await (await start('roundTrip')).result()).toEqual([true, true, 'é😀"\n', true]);
  });

  test('a step is tried again with the same key', async () => {
    const run = await start('retried');
    const [key, otherKey] = await run.result();
    expect(run.effects).toEqual([`1 ${key}`, `2 ${key}`, `3 ${key}`]);
    expect(otherKey).not.toBe(key);
  });

  test.each([
    [false, 2],
    [true, 1],
  ])("a step's failure is caught the same on a replay (final: %s)", async (isFinal, tries) => {
    const run = await start('caught', { isFinal });
    await run.is('waiting', 'go');
    await run.signal('go');
    expect(await run.result()).toEqual(['StepError', 'charge', 'No funds', 'Declined', 402]);
    expect(run.effects).toHaveLength(tries);
  });

  test.each([false, true])('a failure undoes the steps, newest first (in a step: %s)', async (inStep) => {
    const run = await start('failing', { inStep });
    await run.signal('go');
    const { error } = await run.is('failed');
    expect(run.effects).toEqual(['a', 'b', 'c', 'undo c', 'undo b', 'undo a']);
    expect(error?.message).toMatch(inStep ? /^No stock at (?!.*hunter2)/ : /^Nobody approved it/);
    await expect(run.ask('retry')).rejects.toThrow(inStep ? 'has undone its steps' : 'its own code');
  });

  test('a step that is running when the run fails is undone too', async () => {
    const run = await start('failsBesideStep');
    await run.has('slow began');
    await run.signal('go');
    run.openGate();
    await run.is('failed');
    expect(run.effects.filter((effect) => effect.includes('slow'))).toEqual(['slow began', 'slow', 'undo slow']);
  });

  test('an undo that keeps failing pauses the run, until it is retried', async () => {
    const run = await start('stubbornUndo');
    expect((await run.is('paused')).error).toMatchObject({ step: 'undo:b', message: 'The bank is closed' });
    run.openGate();
    await run.ask('retry');
    await run.is('failed');
    expect(run.effects).toEqual(['a', 'undo b', 'undo a']);
  });

  test('a step that outlasts its timeout is aborted and tried again', async () => {
    const run = await start('timesOut');
    expect([await run.result(), run.effects]).toEqual([2, ['aborted']]);
  });

  test('signals wait for their waits, in order', async () => {
    const run = await start('signals');
    for (const [name, data] of [['vote', 'yes'], ['vote', false], ['bare'], ['go']] as const) {
      await run.signal(name, data);
    }
    expect(await run.result()).toEqual(['yes', false, true, true]);
  });

  test('a race has the same winner on each replay, and its losers hold nothing up', async () => {
    const run = await start('race');
    await run.is('waiting', 'far');
    await run.signal('far');
    await run.signal('near');
    await run.is('waiting', 'go');
    await run.signal('go');
    expect([await run.result(), run.effects]).toEqual(['far', ['after far']]);
  });

  test('steps run side by side', async () => {
    const run = await start('parallel');
    await Promise.all([run.has('a began'), run.has('b began')]);
    run.openGate();
    expect(await run.result()).toEqual(['a', 'b']);
  });

  test('map keeps to its limit', async () => {
    const run = await start('mapped');
    await run.is('waiting', 'items/1/done');
    expect(run.effects.sort()).toEqual(['x', 'y']);
    for (const index of [1, 2, 0]) await run.signal(`items/${index}/done`, index);
    expect(await run.result()).toEqual(['x 0', 'y 1', 'z 2']);
  });

  test('it calls functions and children', async () => {
    const run = await start('calls');
    expect(await run.result()).toEqual([42, 422, 3]);
    const { child } = (await run.is('succeeded')).steps.at(-1)!;
    expect((await new Run(admin, effects, child!).is('succeeded')).parent).toEqual({ workflow: 'flow', id: run.id });
  });

  test('a cancellation reaches a child, and both undo their steps', async () => {
    const run = await start('parent');
    const child = new Run(admin, effects, (await run.is('waiting')).steps.at(-1)!.child!);
    await child.is('waiting', 'go');
    await run.ask('cancel');
    await run.is('cancelled');
    expect((await child.is('cancelled')).steps.map(({ name }) => name).slice(-3)).toEqual(['tidy', 'undo:b', 'undo:a']);
    expect(run.effects).toEqual(['own', 'undo own']);
  });

  test('a failed run goes on from its failed step', async () => {
    const run = await start('mendable');
    await run.is('failed');
    run.openGate();
    await run.ask('retry');
    expect([await run.result(), run.effects]).toEqual(['through', ['first']]);
  });

  test('a cancellation lets the running step end, and starts no other', async () => {
    const run = await start('busy');
    await run.has('slow began');
    await run.ask('cancel');
    run.openGate();
    await run.is('cancelled');
    expect(run.effects).toEqual(['slow began', 'slow', 'undo slow']);
  });

  test('a forced one runs no code, and no map swallows one', async () => {
    const [forced, mapped] = await Promise.all([start('cancelled'), start('forgivingMap')]);
    await Promise.all([forced.is('waiting', 'go'), mapped.is('waiting')]);
    expect(await forced.ask('cancel', { force: true })).toEqual({ status: 'cancelled' });
    await mapped.ask('cancel');
    await mapped.is('cancelled');
    expect([forced.effects, mapped.effects]).toEqual([['a', 'b'], ['caught']]);
  });

  test('waiting reaches no catch or finally', async () => {
    const run = await start('guarded');
    await run.is('waiting', 'go');
    expect(run.effects).toEqual([]);
    await run.signal('go', 1);
    expect([await run.result(), run.effects]).toEqual([1, ['release']]);
  });

  test.each([
    ['property', 'load', /missing|field/],
    ['twice', 'load', /used twice/],
    ['nested', 'outer', /uses `workflow`/],
    ['unawaited', 'forgotten', /await/],
    ['unstorable', 'odd', /result of "odd"/],
    ['largeValue', 'large', /result of "large" has 300002 bytes/],
    ['largeResult', 'load', /limit is 262144/],
    ['longSleep', 'ages', /must be from 0 to/],
    ['alias', 'call', /not granted/],
  ])('the bug "%s" pauses the run, names the step and undoes nothing', async (bug, step, message) => {
    const run = await start('buggy', { bug });
    expect((await run.is('paused')).error).toMatchObject({ step, message: expect.stringMatching(message) });
    expect(run.effects.filter((effect) => effect.startsWith('undo'))).toEqual([]);
  });
}
