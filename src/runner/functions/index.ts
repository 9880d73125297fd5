export { logs } from './logs/logs';
export type * from './options';
export type * from './types';
