import type { ExportedRun } from './export-runs';
import { type FoundWorkflow, type Workflows, workflowNamed } from './find-workflows';
import { RunnerError, messageOf } from '../../kube/errors';

const PAGE_CHARACTERS = 1024 * 1024;

/** A run of the file, and the workflow that it goes to. */
export interface RunArrival {
  readonly line: number;
  readonly characters: number;
  readonly run: ExportedRun['run'];
  readonly workflow: FoundWorkflow;
}

/** Where the runs of a file go. What it gives throws an error that says why one can go nowhere. */
export function runDirections({ all, scope }: Workflows, to: string | undefined): (run: ExportedRun) => FoundWorkflow {
  const sources = new Set<string>();
  return ({ workflow, namespace }) => {
    // The runs of one workflow would not replay on the code of another.
    if (to !== undefined && sources.add(workflow).size > 1) {
      throw new Error('The input has the runs of several workflows. Choose one with --trigger.');
    }
    const declared = all.filter(({ isDeclared }) => isDeclared);
    const atHome = declared.filter(
      ({ name, dispatcher }) => name === (to ?? workflow) && dispatcher?.namespace === namespace,
    );
    return workflowNamed({ all: atHome.length > 0 ? atHome : declared, scope }, to ?? workflow);
  };
}

/** Gives how many it stored. A run whose id is taken is left out. */
export async function storeRuns(file: string, arrivals: AsyncIterable<RunArrival>): Promise<number> {
  let [count, characters] = [0, 0];
  let page: RunArrival[] = [];
  const send = async (): Promise<void> => {
    const [{ line, workflow }] = page;
    const request = { workflow: workflow.name, runs: page.map(({ run }) => run) };
    const stored = await workflow.ask('/runs/import', request).catch((error: unknown) => {
      if (!(error instanceof RunnerError)) throw error;
      const progress = `The events of ${file}, and its runs before line ${line}, are imported. Import it again for the rest.`;
      throw new RunnerError(error.code, `${messageOf(error)}\n${progress}`);
    });
    [count, characters, page] = [count + stored.count, 0, []];
  };
  for await (const arrival of arrivals) {
    const isFull = characters + arrival.characters > PAGE_CHARACTERS;
    if (page.length > 0 && (isFull || page[0].workflow !== arrival.workflow)) await send();
    page.push(arrival);
    characters += arrival.characters;
  }
  if (page.length > 0) await send();
  return count;
}
