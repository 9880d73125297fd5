export { ClusterBackend } from './cluster/cluster-backend';
export { DevConsole } from './dev/dev-console';
export { serveConsole } from './server/listener';
