import { onShutdown } from 'cdk8s-fn/handler';
import { Pool } from 'pg';

/** Reads its address and password from the variables that `Postgres.grantConnect` sets. */
export const database = new Pool({ connectionTimeoutMillis: 5000 });

// The pool replaces an idle connection that breaks, as when the server restarts.
database.on('error', (error) => console.warn('Lost a connection to the database', error));
onShutdown(() => database.end());
