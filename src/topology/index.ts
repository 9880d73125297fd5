export { fullName, keyOf, nameOf, shortName } from './endpoints';
export { wakerOf } from './functions';
export { toMermaid } from './mermaid';
export type * from './model';
export { expandVariables, TopologyError } from './objects';
export { endpointsOf, isFeed, isTimer, queuesOf, readTopology, targetsOf } from './read';
export { JOB_BACKOFF } from './timers';
