import type { Lobby, Outcome } from './rules/lobby';
import { metricFamily, START_TIME } from '../shared/metric-family';

/** Prometheus metrics, for the lobbies by their functions' names. */
export function renderMetrics(lobbies: readonly (readonly [string, Pick<Lobby, 'held' | 'outcomes'>])[]): string {
  const held = lobbies.map(([name, lobby]) => `{function="${name}"} ${lobby.held}`);
  const ended = lobbies.flatMap(([name, { outcomes }]) =>
    (Object.keys(outcomes) as Outcome[]).map(
      (outcome) => `{function="${name}",outcome="${outcome.replace(' ', '_')}"} ${outcomes[outcome]}`,
    ),
  );
  return [
    ...metricFamily('waker_held_requests', 'gauge', 'Requests that wait for a pod.', held),
    ...metricFamily('waker_requests_total', 'counter', 'Requests that have left the waker, by how.', ended),
    ...START_TIME,
    '',
  ].join('\n');
}
