import type { Session } from '../../model';
import type { IconName } from '../parts/icon';

export interface Section {
  readonly path: string;
  readonly label: string;
  readonly icon: IconName;
  /** It is reached by `g`, and then this. */
  readonly key: string;
  readonly only?: Session['mode'];
}

const SECTIONS: readonly Section[] = [
  { path: '', label: 'Overview', icon: 'graph', key: 'o' },
  { path: 'functions', label: 'Functions', icon: 'function', key: 'f' },
  { path: 'triggers', label: 'Triggers', icon: 'trigger', key: 't' },
  { path: 'queues', label: 'Queues', icon: 'queue', key: 'q' },
  { path: 'runs', label: 'Runs', icon: 'workflow', key: 'r' },
  { path: 'requests', label: 'Requests', icon: 'journey', key: 'e', only: 'dev' },
  { path: 'releases', label: 'Releases', icon: 'history', key: 'h', only: 'cluster' },
];

export function sectionsOf({ mode }: Session): Section[] {
  return SECTIONS.filter(({ only = mode }) => only === mode);
}
