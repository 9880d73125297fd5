// The containers before and after a job that works on an object. Their lines are plain text, like a script's.
import { writeFile } from 'node:fs';
import type * as bucketInput from './inputs/bucket';
import { loadInput } from './load-input';
import { REDACTED } from '../../contract/recording';

/** The kubelet puts this file's text into the pod's status, where `status` finds it. */
const TERMINATION_LOG = '/dev/termination-log';
const { AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN } = process.env;

/** A store's answer may repeat what it was sent. */
function fail(error: unknown): void {
  const secrets = [AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN].flatMap((secret) => secret?.trim() || []);
  const message = secrets.reduce((text, secret) => text.replaceAll(secret, REDACTED), (error as Error).message);
  writeFile(TERMINATION_LOG, message, { flag: 'r+' }, () =>
    process.stderr.write(`${message}\n`, () => process.exit(1)),
  );
}

// As the first process of a container, it would otherwise ignore the signal.
process.on('SIGTERM', () => fail(new Error('The job was told to stop.')));
process.on('uncaughtException', fail);
loadInput<typeof bucketInput>()
  .transfer((line) => process.stdout.write(`${line}\n`))
  .then(() => process.stdout.write('', () => process.exit(0)), fail);
