export { fullName, keyOf, nameOf, shortName } from './endpoints';
export type * from './model';
export { expandVariables, TopologyError } from './objects';
export { endpointsOf, readTopology, targetsOf } from './read';
export { JOB_BACKOFF } from './timers';
