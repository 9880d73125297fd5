const REPORT_KEY = 'batchItemFailures';
/** How a report looks when its author has misspelt it, or has left out a level. */
const LIKE_A_REPORT = /^(batch_?item_?fail(ure|ed)s?|item_?identifier)$/i;

/**
 * The ids of the messages that a result lists as failed. Nothing if the result is no report. Throws for a report that
 * cannot be trusted to be whole, as its author meant some message to fail.
 *
 * @param ids Those that a report may name.
 */
export function failedIdsIn(result: unknown, ids: ReadonlySet<string>): Set<string> | undefined {
  if (typeof result === 'string' && /^\s*\{[^]*"batchItemFailures"/.test(result)) {
    throw malformed('it is a string. Return the object itself');
  }
  const objects = [result].flat().filter((part): part is object => typeof part === 'object' && part !== null);
  const stray = objects
    .flatMap((part) => Object.keys(part))
    .find((key) => LIKE_A_REPORT.test(key) && (key !== REPORT_KEY || Array.isArray(result)));
  if (stray !== undefined) throw malformed(`it has "${stray}" where nothing reads it`);

  const failures: unknown = Object(result)[REPORT_KEY];
  if (failures === undefined) return undefined;
  if (failures !== null && !Array.isArray(failures)) throw malformed(`${REPORT_KEY} is no list`);
  const failed = (failures ?? []).map((failure: unknown) => Object(failure).itemIdentifier);
  for (const id of failed) {
    if (!ids.has(id)) throw malformed(`the itemIdentifier ${JSON.stringify(id)} is no messageId of this call`);
  }
  return new Set(failed);
}

function malformed(cause: string): Error {
  return new TypeError(
    `The handler's result fails the whole call, as ${cause}. ` +
      `To fail some messages, return { ${REPORT_KEY}: [{ itemIdentifier: record.messageId }] }.`,
  );
}
