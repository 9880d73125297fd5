import type { JSX } from 'preact';
import { endOf } from './runs';
import { printable } from '../../../rules/printable';
import type { Run, RunMark, RunStep } from '../../../runner';
import { clock, duration, relative } from '../format';
import { Empty, Facts } from '../parts/layout';
import { Badge, Code } from '../parts/marks';
import { type Bar, type Lane, Waterfall } from '../parts/waterfall';
import { to } from '../route';
import type { State } from '../troubles';

const STEP_STATES: Readonly<Record<RunStep['status'], State>> = {
  running: { tone: 'busy', word: 'Running' },
  waiting: { tone: 'warn', word: 'Waiting' },
  succeeded: { tone: 'good', word: 'Done' },
  failed: { tone: 'bad', word: 'Failed' },
  'timed-out': { tone: 'warn', word: 'Timed out' },
  dropped: { tone: 'idle', word: 'Dropped' },
};
const KINDS = { step: 'step', undo: 'undo', sleep: 'sleep', signal: 'wait', invoke: 'call' } as const;
const MARKS: Readonly<Record<RunMark['kind'], string>> = {
  signal: 'Got the signal',
  cancel: 'Was cancelled',
  paused: 'Was paused:',
  retry: 'Was retried',
};

export function RunTimeline({ run }: { run: Run }): JSX.Element {
  const end = endOf(run);
  const lanes = [...run.steps.map((step) => laneOfStep(run, step, end)), ...run.marks.map(laneOfMark)];
  if (lanes.length === 0) return <Empty icon="journey" title="No step has ended yet" />;
  lanes.sort((a, b) => a.bars[0].from - b.bars[0].from);
  return <Waterfall start={Date.parse(run.startedAt)} end={end} lanes={lanes} />;
}

function laneOfStep(run: Run, step: RunStep, end: number): Lane {
  const { name, kind, status, tries, startedAt, endedAt } = step;
  const whole = { from: Date.parse(startedAt), until: endedAt ? Date.parse(endedAt) : end, isWait: true };
  const works = tries.map((one): Bar => ({
    from: Date.parse(one.startedAt),
    until: Date.parse(one.endedAt),
    tone: one.error ? 'bad' : 'busy',
  }));
  const tone = works.length > 0 ? 'idle' : status === 'succeeded' ? 'busy' : STEP_STATES[status].tone;
  return {
    key: `step ${name}`,
    label: (
      <>
        <strong>{printable(name)}</strong>{' '}
        <small>{KINDS[kind] + (tries.length > 1 ? `, ${tries.length} tries` : '')}</small>
      </>
    ),
    result: <Badge {...STEP_STATES[status]} />,
    bars: [{ ...whole, tone }, ...works],
    details: () => <StepFacts run={run} step={step} />,
    startsOpen: name === run.error?.step,
  };
}

function laneOfMark({ kind, time, detail = '' }: RunMark, index: number): Lane {
  const at = Date.parse(time);
  const text = printable(`${MARKS[kind]} ${kind === 'signal' ? `"${detail}"` : detail}`);
  return {
    key: `mark ${index}`,
    label: <span class="faint">{text}</span>,
    result: undefined,
    bars: [{ from: at, until: at, tone: kind === 'paused' ? 'bad' : 'good' }],
    details: () => <Facts facts={{ At: clock(time), What: text }} />,
  };
}

function StepFacts({ run, step }: { run: Run; step: RunStep }): JSX.Element {
  const { startedAt, due, tries, resultJson, child, childWorkflow, signal } = step;
  const ofTries = tries.map(({ startedAt: from, endedAt, error }, index) => [
    `Try ${index + 1}`,
    printable(
      [clock(from), duration(Date.parse(endedAt) - Date.parse(from)), error?.message].filter(Boolean).join(' · '),
    ),
  ]);
  const stack = tries.at(-1)?.error?.stack;
  const childHref = childWorkflow && to.run({ name: childWorkflow, namespace: run.namespace }, child!);
  return (
    <Facts
      facts={{
        Began: tries.length === 0 && clock(startedAt),
        Due: due && relative(due),
        Signal: signal && printable(signal),
        Child: child && <a href={childHref}>{printable(child)}</a>,
        ...Object.fromEntries(ofTries),
        Stack: stack && <Code text={stack} tone="bad" />,
        Result: resultJson && <Code text={resultJson} />,
      }}
    />
  );
}
