import { Store } from './store';
import { TRANSFER_VARIABLE, type TransferConfig } from '../../../../contract/object-job';
import { jsonEnv, requiredEnv } from '../../../shared/environment';
import { outputFilesOf } from '../../../shared/output-files';

const UPLOADS_AT_ONCE = 4;
/** With the client's pauses they outlast a short outage, which would otherwise cost a run of the script. */
const ATTEMPTS = 9;

/** Downloads a job's object, or uploads its results. @param say Gets a line for each file. */
export async function transfer(say: (line: string) => void): Promise<void> {
  const { bucket, output } = jsonEnv<TransferConfig>(TRANSFER_VARIABLE);
  const { STORAGE_OBJECT_KEY: key, STORAGE_BUCKET: eventBucket } = process.env;
  if (!key) throw new Error('The event names no object. Give its data a "key".');
  // An event that waited through an edit of its trigger is about the bucket of that time.
  const name = output ? bucket.name : eventBucket || bucket.name;
  const store = new Store({ ...bucket, name }, (variable) => process.env[variable], ATTEMPTS);

  if (output === undefined) {
    await store.download(key, requiredEnv('INPUT_FILE_PATH'));
    return say(`Downloaded ${store.uriOf(key)}.`);
  }
  const files = outputFilesOf(requiredEnv('TMP_OUTPUT_DIR'), output, key);
  if (files.length === 0) say('The job left no file to upload in $TMP_OUTPUT_DIR.');
  const left = files.values();
  const uploadRest = async (): Promise<void> => {
    for (const file of left) {
      await store.upload(file.key, file.path);
      say(`Uploaded ${store.uriOf(file.key)}.`);
    }
  };
  await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, uploadRest));
}
