export { type ProjectOptions, projectName, settingsFiles, snapshotTest } from './project';
export { starterFiles } from './starter';
export { type ProjectFiles, ScaffoldError, writeProject } from './write';
