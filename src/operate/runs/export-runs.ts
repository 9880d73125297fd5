import type { FoundWorkflow } from './find-workflows';
import { JOURNAL_FORMAT, type StoredRun } from '../../contract/workflow';
import { isMapping } from '../../kube/objects/object';
import { pagesOfRuns } from '../../release/runs/read-runs';
import { printable } from '../../rules/printable';

// A run's line in an export. Users keep such files, so every later release must read it.

export interface ExportedRun {
  readonly workflow: string;
  /** That of its JetStream. */
  readonly namespace?: string;
  readonly run: StoredRun;
}

/** A run that changes meanwhile is written as it was first read. */
export async function* linesOfRuns({ name: workflow, dispatcher, ask }: FoundWorkflow): AsyncGenerator<string, void> {
  const written = new Set<string>();
  for await (const page of pagesOfRuns(ask, '/runs/export', { workflow })) {
    for (const run of page.filter(({ head }) => written.size < written.add(head.id).size)) {
      const line: ExportedRun = { workflow, namespace: dispatcher?.namespace, run };
      yield `${printable(JSON.stringify(line))}\n`;
    }
  }
}

/** Throws an error that says what is wrong with the line. The dispatcher checks the journal's entries. */
export function runIn({ workflow, namespace, run }: Readonly<Record<string, unknown>>): ExportedRun {
  const { head, entries } = isMapping(run) ? run : { head: undefined, entries: undefined };
  if (typeof workflow !== 'string' || !isMapping(head) || typeof head.id !== 'string' || !Array.isArray(entries)) {
    throw new Error('This is no whole run. Import what "cdk8s-fn queues export" wrote.');
  }
  if (!(Number(head.format) <= JOURNAL_FORMAT)) {
    throw new Error(`This run has the format ${head.format}, which is from a later cdk8s-fn. Upgrade, and try again.`);
  }
  return { workflow, namespace, run } as ExportedRun;
}
