export { fullName, keyOf, nameOf, shortName } from './endpoints';
export { type Flow, type FlowEdge, type FlowNode, flowOf } from './flow';
export { wakerOf } from './functions';
export { drawFlow, toMermaid } from './mermaid';
export type * from './model';
export { expandVariables, TopologyError } from './objects';
export { endpointsOf, isFeed, isTimer, queuesOf, readTopology, targetsOf } from './read';
export { JOB_BACKOFF } from './timers';
