import assert from 'node:assert/strict';
import type { JobHandler } from 'cdk8s-fn/handler';

/** The catalogue proves that the new code can read the migrated database. */
const EXPECTED_STATUS = { '/products': 200, '/orders': 401 };

export const handler: JobHandler = async (_event, { log, signal }) => {
  for (const [path, expected] of Object.entries(EXPECTED_STATUS)) {
    const { status } = await fetch(`${process.env.API_URL}${path}`, { signal });
    assert(status === expected, `GET ${path} answered ${status}, not ${expected}`);
    log.info('Passed', { path });
  }
};
