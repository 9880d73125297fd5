import { PassThrough } from 'node:stream';
import { Terminal } from '../../src/cli/terminal';

function open(isTTY: boolean) {
  const [stdin, stderr] = [0, 1].map(() => Object.assign(new PassThrough({ encoding: 'utf8' }), { isTTY }));
  return { stdin, terminal: new Terminal(stdin as any, stderr as any), written: (): string => stderr.read() ?? '' };
}

describe('a hidden question', () => {
  const ask = (keys: string) => {
    const { stdin, terminal, written } = open(true);
    const answer = terminal.askHidden('Value:', new AbortController().signal);
    stdin.write(keys);
    return { answer, written };
  };

  test.each([
    [' sesamx\x7fe \r', ' sesame '],
    ['sesame\x03', ''],
    ['\x04', ''],
  ])('answered with %j gives %j, and shows none of it', async (keys, expected) => {
    const { answer, written } = ask(keys);
    expect(await answer).toBe(expected);
    expect(written()).toBe('Value: \n');
  });

  test.each(['one\rtwo\r', 'one\rtwo'])('does not cut %j short', async (keys) => {
    await expect(ask(keys).answer).rejects.toThrow('Several lines were pasted');
  });
});

describe('a question', () => {
  test.each([
    ['y\r', true],
    [' YES \r', true],
    ['\r', false],
    ['n\r', false],
    ['yesterday\r', false],
    ['y\x03', false],
    ['\x04', false],
  ])('answered with %j gives %s', async (keys, expected) => {
    const { stdin, terminal, written } = open(true);
    const answer = terminal.confirm('Destroy it?', new AbortController().signal);
    stdin.write(keys);
    expect(await answer).toBe(expected);
    expect(written()).toContain('Destroy it? [y/N] ');
  });

  test('is declined by a signal, and by the end of input', async () => {
    const [signalled, ended, controller] = [open(true), open(true), new AbortController()];
    const answers = [
      signalled.terminal.confirm('Sure?', controller.signal),
      ended.terminal.confirm('Sure?', new AbortController().signal),
    ];
    controller.abort();
    ended.stdin.end();
    expect(await Promise.all(answers)).toEqual([false, false]);
  });
});

describe('progress in a log', () => {
  beforeEach(() => jest.useFakeTimers());
  afterEach(() => jest.useRealTimers());

  test('gives only the end of a phase that had nothing to report before', () => {
    const { terminal, written } = open(false);
    for (const slowMs of [2000, 10]) {
      terminal.show({ type: 'progress', phase: 'validate', done: 0, total: 5 });
      jest.advanceTimersByTime(slowMs);
      terminal.show({ type: 'progress', phase: 'validate', done: 5, total: 5 });
      jest.advanceTimersByTime(10_000);
    }
    expect(written()).toBe('Validating 5/5\nValidating 5/5\n');
  });

  test('says what a long wait is for', () => {
    const { terminal, written } = open(false);
    terminal.show({ type: 'progress', phase: 'wait', done: 0, total: 1, detail: 'Job shop/migrate' });
    expect(written()).toBe('');
    jest.advanceTimersByTime(2000);
    expect(written()).toBe('Waiting 0/1: Job shop/migrate\n');
  });
});
