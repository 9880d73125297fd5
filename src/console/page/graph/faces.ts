import type { Size } from './layout';
import { widthOf } from './text-width';
import type { FlowEdge, FlowNode } from '../../../runner';
import type { Traffic } from '../../model';
import type { AppIndex } from '../app-index';
import { compact, percent, rate } from '../format';
import { type IconName, iconOf } from '../parts/icon';
import { to } from '../route';
import { type Tone, stateOf, toneOf, troublesOfQueue } from '../troubles';

// What the graph shows of each node and edge. No size depends on a figure, so that the picture holds still.

export interface NodeFace extends Size {
  readonly look: 'function' | 'hub' | 'source';
  readonly icon: IconName;
  readonly title: string;
  readonly subtitle: string;
  readonly href?: string;
  readonly tone?: Tone;
  readonly figures?: string;
  readonly errors?: string;
  readonly history?: Traffic['history'];
}

export interface EdgeFace extends Size {
  /** Set for a trigger or a queue, which is drawn as a pill. */
  readonly title?: string;
  readonly note: string;
  readonly href?: string;
  readonly tone?: Tone;
  readonly waiting?: number;
  readonly deadLetters?: number;
  readonly isBusy: boolean;
}

export function faceOfNode(app: AppIndex, node: FlowNode): NodeFace {
  const view = isFunction(node) ? app.function(node) : undefined;
  if (view) {
    const { tone, word } = stateOf(app, view);
    const { replicas, asleep, traffic } = view;
    const { callsPerSecond = 0, errors = 0, calls = 0 } = traffic?.recent ?? {};
    const runs = app.workflow(view)?.runs;
    const pods = replicas && !asleep && replicas.wanted > 0 ? `${replicas.ready}/${replicas.wanted} pods` : undefined;
    return {
      ...{ look: 'function', width: 188, height: 74, icon: iconOf(node.kind), title: node.lines[0], tone },
      subtitle: [word, pods].filter(Boolean).join(' · '),
      href: to.function(view),
      figures: runs
        ? `${compact(runs.running)} running, ${compact(runs.waiting)} waiting`
        : calls > 0
          ? rate(callsPerSecond)
          : traffic?.recent
            ? 'no calls'
            : undefined,
      errors: errors > 0 && !runs ? `${percent(errors, calls)} fail` : undefined,
      history: runs ? undefined : traffic?.history,
    };
  }
  if (node.kind === 'source') {
    const trigger = app.trigger(node);
    const [title, subtitle = ''] = trigger?.kind === 'http' ? routeLines(node) : [node.name, trigger?.source];
    return {
      ...{
        look: 'source',
        width: 52 + Math.max(widthOf(title, 'title'), widthOf(subtitle, 'note')),
        height: 46,
        title,
        subtitle,
      },
      icon: iconOf(trigger?.kind ?? ''),
      href: trigger && to.trigger(trigger),
      tone: trigger?.ready === false ? 'bad' : undefined,
    };
  }
  const hub = app.hub(node);
  const subtitle = node.kind === 'outsider' ? 'outside the app' : node.kind;
  return {
    ...{ look: node.kind === 'outsider' ? 'source' : 'hub', icon: iconOf(node.kind), title: node.lines[0], subtitle },
    ...{ width: 54 + Math.max(widthOf(node.lines[0], 'title'), widthOf(subtitle, 'note')), height: 46 },
    href: hub && to.hub(hub),
    tone: hub?.ready === false ? 'bad' : undefined,
  };
}

export function faceOfEdge(app: AppIndex, edge: FlowEdge): EdgeFace {
  const [from, target] = [app.node(edge.from), app.node(edge.to)];
  const [trigger, queue] = [app.trigger(edge.trigger), app.queue(edge.queue)];
  // A source is its trigger's own node.
  const title = edge.queue?.name ?? (from.kind === 'source' ? undefined : edge.trigger?.name);
  const note = edge.lines.join(', ');
  const calls = isFunction(target) ? app.function(target)?.traffic?.recent?.calls : undefined;
  const noteWidth = note ? 8 + widthOf(note, 'note') : 0;
  return {
    title,
    note,
    width: Math.max(title ? (edge.queue ? 50 : 20) + widthOf(title, 'title') : 0, noteWidth),
    // A pill stands on its line, so the note below it takes as much room above.
    height: title ? (note ? 56 : 26) : note ? 18 : 0,
    href: queue ? to.queue(queue) : trigger && to.trigger(trigger),
    tone: trigger?.ready === false ? 'bad' : queue && toneOf(troublesOfQueue(app, queue)),
    waiting: queue && queue.backlog + queue.delayed,
    deadLetters: queue?.deadLetters,
    isBusy: Boolean(calls) && !edge.isDeadLetter && app.edgesTo(target).length === 1,
  };
}

export function describeCounts({ waiting, deadLetters }: EdgeFace): string {
  return waiting === undefined ? '' : `: ${compact(waiting)} waiting, ${compact(deadLetters ?? 0)} dead`;
}

export function isFunction({ kind }: FlowNode): boolean {
  return kind === 'function' || kind === 'job' || kind === 'workflow';
}

/** The methods with the path, and the host below them. */
function routeLines({ lines: [methods, address] }: FlowNode): [string, string] {
  const [, host, path] = /^([^/]*)(.*)$/s.exec(address)!;
  return [`${methods} ${path}`, host || 'any host'];
}
