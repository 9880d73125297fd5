export type { CallCounts } from '../operate/call-counts';
export { canary } from '../operate/canary/canary';
export type * from '../operate/canary/types';
export { publish } from '../images/publish';
export type * from '../images/types';
export { type Cluster, type ConnectOptions, connect } from '../kube/client/connect';
export { type ErrorCode, RunnerError } from '../kube/errors';
export * from '../operate/dead-letters';
export { graph } from '../operate/graph';
export type { Flow, FlowEdge, FlowNode } from '../operate/graph';
export { invoke } from '../operate/invoke/invoke';
export { listReleases } from '../operate/list-releases';
export { logs } from '../operate/logs/logs';
export type * from '../operate/options';
export { importQueues } from '../operate/queues/import-queues';
export { exportQueues, listQueues, moveQueue, peekQueue, purgeQueue } from '../operate/queues/queues';
export type * from '../operate/queues/types';
export { restart } from '../operate/restart';
export { checkRuns } from '../operate/runs/check';
export {
  cancelRun,
  getRun,
  listRuns,
  purgeRuns,
  retryPausedRuns,
  retryRun,
  signalRun,
  startRun,
} from '../operate/runs/runs';
export type * from '../operate/runs/types';
export { scale } from '../operate/scale';
export { deleteSecret } from '../operate/secrets/delete-secret';
export { listSecrets } from '../operate/secrets/list-secrets';
export { setSecret } from '../operate/secrets/set-secret';
export { status } from '../operate/status/status';
export { type FunctionTraffic, type TrafficOptions, type TrafficReading, traffic } from '../operate/traffic';
export type * from '../operate/types';
export { type ReadOptions, readManifests } from '../kube/manifests/files';
export { parseManifests } from '../kube/manifests/parse';
export { type SynthesizeOptions, synthesize } from '../kube/manifests/synthesize';
export { apply } from '../release/apply';
export { destroy } from '../release/destroy';
export { diff } from '../release/diff';
export { history } from '../release/history';
export { rollback } from '../release/rollback';
export type * from '../release/options';
export { records } from '../operate/replay/list-recordings';
export { replay } from '../operate/replay/replay';
export type * from '../operate/replay/types';
export { type FormatOptions, formatPlan } from '../release/plan/display/format-plan';
export type * from '../release/types';
export type * from '../kube/types';
export type { SourceUpdate, WatchOptions, WatchRound } from '../release/watch/types';
export { watch } from '../release/watch/watch';
