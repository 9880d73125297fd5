import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { count, duration } from '../format';
import type { Tone } from '../troubles';

export interface Bar {
  readonly from: number;
  readonly until: number;
  readonly tone: Tone;
  /** Time spent waiting, and not at work. */
  readonly isWait?: boolean;
}

export interface Lane {
  readonly key: string;
  readonly depth?: number;
  readonly label: ComponentChildren;
  readonly result: ComponentChildren;
  /** There is at least one. */
  readonly bars: readonly Bar[];
  /** What it shows when it is opened. */
  readonly details: () => ComponentChildren;
  readonly startsOpen?: boolean;
}

const TICKS = [0, 0.25, 0.5, 0.75];
const LANES_AT_ONCE = 200;

/** Work on one axis of time, in milliseconds. */
export function Waterfall({ lanes, start, end }: { lanes: readonly Lane[]; start: number; end: number }): JSX.Element {
  const [shown, setShown] = useState(LANES_AT_ONCE);
  const length = Math.max(end - start, 1);
  const share = (ms: number): string => `${(100 * ms) / length}%`;
  return (
    <div class="waterfall">
      <div class="lane axis" aria-hidden="true">
        <span />
        <span />
        <span class="track">
          {TICKS.map((tick) => (
            <span style={{ left: share(tick * length) }}>{tick === 0 ? '0' : duration(tick * length)}</span>
          ))}
        </span>
        <span class="length">{duration(length)}</span>
      </div>
      {lanes.slice(0, shown).map((lane) => (
        <LaneRow key={lane.key} lane={lane}>
          {lane.bars.map(({ from, until, tone, isWait }) => (
            <span
              class={`span ${tone} ${isWait ? 'wait' : ''}`}
              style={{ left: share(from - start), width: share(until - from) }}
            />
          ))}
        </LaneRow>
      ))}
      {lanes.length > shown && (
        <button type="button" class="quiet" onClick={() => setShown(shown + 5 * LANES_AT_ONCE)}>
          Show more of the other {count(lanes.length - shown)}
        </button>
      )}
    </div>
  );
}

function LaneRow({ lane, children }: { lane: Lane; children: ComponentChildren }): JSX.Element {
  const [chosen, setOpen] = useState<boolean>();
  const { depth = 0, label, result, bars, details, startsOpen = false } = lane;
  const isOpen = chosen ?? startsOpen;
  const ms = Math.max(...bars.map(({ until }) => until)) - Math.min(...bars.map(({ from }) => from));
  return (
    <>
      <button type="button" class="lane" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)} data-row>
        <span class="label" style={{ paddingLeft: `${Math.min(depth, 10) * 14}px` }}>
          {label}
        </span>
        <span>{result}</span>
        <span class="track">{children}</span>
        <span class="length">{ms > 0 ? duration(ms) : ''}</span>
      </button>
      {isOpen && <div class="lane-details">{details()}</div>}
    </>
  );
}
