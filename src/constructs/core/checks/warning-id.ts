/** Users acknowledge warnings by these ids, so removing or renaming one needs an upgrade step in the changelog. */
export const WARNING_IDS = [
  'blocked-channel',
  'idle-job',
  'in-memory',
  'large-code',
  'long-backoff',
  'no-subscriber',
  'possible-loop',
  'reply-dropped',
  'serving-timeout',
  'unknown-prop',
] as const;

export type WarningId = (typeof WARNING_IDS)[number];
