import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { JobHandler } from 'cdk8s-fn/handler';
import { Client } from 'pg';

/** Runs the SQL files of this folder that have not run yet, in the order of their names: all of them, or none. */
export const handler: JobHandler = async (_event, { log }) => {
  const files = (await readdir(__dirname)).filter((file) => file.endsWith('.sql')).sort();
  const client = new Client();
  await client.connect();
  try {
    await client.query('BEGIN');
    // Requests queue behind a migration that waits for a lock, so it had better fail.
    await client.query("SET LOCAL lock_timeout = '10s'");
    await client.query('CREATE TABLE IF NOT EXISTS migrations (file text PRIMARY KEY)');
    for (const file of files) {
      const { rowCount } = await client.query('INSERT INTO migrations VALUES ($1) ON CONFLICT DO NOTHING', [file]);
      if (rowCount === 0) continue;
      log.info('Migrating', { file });
      await client.query(await readFile(join(__dirname, file), 'utf8'));
    }
    await client.query('COMMIT');
  } finally {
    // Postgres rolls back what was not committed.
    await client.end();
  }
};
