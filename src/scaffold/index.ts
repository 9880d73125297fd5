export { type ProjectOptions, projectName, settingsFiles, snapshotTest } from './project';
export { type ProjectFiles, ScaffoldError, writeProject } from './write';
