export type { SourceUpdate, WatchOptions, WatchRound } from '../watch/types';
export { watch } from '../watch/watch';
