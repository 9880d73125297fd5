import { onShutdown } from 'cdk8s-fn/handler';
import { Pool, QueryResult } from 'pg';
import { onceAdmitted } from './admitted';

/** Reads its address and password from the variables that `Postgres.grantConnect` sets. */
const pool = new Pool({ connectionTimeoutMillis: 5000 });

// The pool replaces an idle connection that breaks, as when the server restarts.
pool.on('error', (error) => console.warn('Lost a connection to the database', error));
onShutdown(() => pool.end());

export const database = {
  query: (text: string, values?: unknown[]): Promise<QueryResult> => onceAdmitted(() => pool.query(text, values)),
};
