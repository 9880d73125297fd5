export { canary } from '../canary/canary';
export type * from '../canary/types';
export { records } from '../recording/records';
export { replay } from '../recording/replay';
export type * from '../recording/types';
export type { SourceUpdate, WatchOptions, WatchRound } from '../watch/types';
export { watch } from '../watch/watch';
