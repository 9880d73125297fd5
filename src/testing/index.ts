export { snapshot } from './snapshot';
export { TestApp } from './test-app';
export type * from './types';
