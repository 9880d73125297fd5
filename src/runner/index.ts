export { publish } from '../images/publish';
export type { PublishedImage, PublishOptions, PublishResult } from '../images/types';
export { connect, type Cluster, type ConnectOptions } from '../kube/client/connect';
export { RunnerError, type ErrorCode } from '../kube/errors';
export { readManifests, type ReadOptions } from '../kube/manifests/files';
export { parseManifests } from '../kube/manifests/parse';
export { synthesize, type SynthesizeOptions } from '../kube/manifests/synthesize';
export type { KubeObject, Manifest, ObjectRef, RunnerEvent } from '../kube/types';
export type { CallCounts } from '../operate/call-counts';
export { canary } from '../operate/canary/canary';
export type {
  CanaryFailure,
  CanaryOptions,
  CanaryOutcome,
  CanaryPlan,
  CanaryStep,
  SplitWeight,
} from '../operate/canary/types';
export {
  getDeadLetter,
  listDeadLetters,
  purgeDeadLetters,
  redriveDeadLetters,
  type ChangeDeadLettersOptions,
  type DeadLetter,
  type DeadLettersResult,
  type GetDeadLetterOptions,
  type ListDeadLettersOptions,
} from '../operate/dead-letters';
export { graph, type Flow, type FlowEdge, type FlowNode } from '../operate/graph';
export { invoke } from '../operate/invoke/invoke';
export { listReleases } from '../operate/list-releases';
export { logs } from '../operate/logs/logs';
export type {
  AppLogsOptions,
  ChangeOptions,
  DeleteSecretOptions,
  FunctionOptions,
  InvokeOptions,
  ListReleasesOptions,
  ListSecretsOptions,
  LogsOptions,
  NamespaceOptions,
  RestartOptions,
  ScaleOptions,
  SetSecretOptions,
  StatusOptions,
} from '../operate/options';
export { importQueues } from '../operate/queues/import-queues';
export { exportQueues, listQueues, moveQueue, peekQueue, purgeQueue } from '../operate/queues/queues';
export type {
  EventState,
  ExportQueuesOptions,
  ImportQueuesOptions,
  ImportQueuesResult,
  MoveQueueOptions,
  PeekQueueOptions,
  PurgeQueueOptions,
  QueuedEvent,
  QueueEventsOptions,
  QueueResult,
  QueuesOptions,
  QueueSummary,
} from '../operate/queues/types';
export { records } from '../operate/replay/list-recordings';
export { replay } from '../operate/replay/replay';
export type {
  RecordedBody,
  Recording,
  RecordsOptions,
  ReplayDifference,
  ReplayOptions,
  ReplayOutcome,
  ReplayPlan,
  ReplayResponse,
} from '../operate/replay/types';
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
export type {
  CancelRunOptions,
  CheckRunsOptions,
  ListRunsOptions,
  PurgeRunsOptions,
  Run,
  RunChange,
  RunCounts,
  RunError,
  RunMark,
  RunOptions,
  RunsOptions,
  RunStatus,
  RunStep,
  RunSummary,
  RunTry,
  SignalRunOptions,
  StartRunOptions,
  WorkflowCheck,
} from '../operate/runs/types';
export { scale } from '../operate/scale';
export { deleteSecret } from '../operate/secrets/delete-secret';
export { listSecrets } from '../operate/secrets/list-secrets';
export { setSecret } from '../operate/secrets/set-secret';
export { status } from '../operate/status/status';
export { traffic, type FunctionTraffic, type TrafficOptions, type TrafficReading } from '../operate/traffic';
export type {
  AutoscalerStatus,
  BlockedKey,
  CallHead,
  CallResult,
  ChangeResult,
  FunctionStatus,
  Health,
  HubStatus,
  InvokeResult,
  JobResult,
  JobRun,
  LogLine,
  QueueStatus,
  ReleaseSummary,
  Restart,
  ScaleResult,
  SecretResult,
  SecretSummary,
  Status,
  TriggerStatus,
  Versions,
  WorkflowStatus,
} from '../operate/types';
export { apply } from '../release/apply';
export { destroy } from '../release/destroy';
export { diff } from '../release/diff';
export { history } from '../release/history';
export type {
  ApplyOptions,
  DestroyOptions,
  DiffOptions,
  Permissions,
  ReleaseOptions,
  RollbackOptions,
  WriteOptions,
} from '../release/options';
export { formatPlan, type FormatOptions } from '../release/plan/display/format-plan';
export { rollback } from '../release/rollback';
export type {
  Action,
  Change,
  CodeChange,
  FieldChange,
  FileChange,
  KeptObject,
  Outcome,
  PackageChange,
  Plan,
  PlannedHook,
  Refusal,
  ReleaseRef,
  Revision,
  SkippedObject,
  Unproven,
} from '../release/types';
export type { SourceUpdate, WatchOptions, WatchRound } from '../release/watch/types';
export { watch } from '../release/watch/watch';
