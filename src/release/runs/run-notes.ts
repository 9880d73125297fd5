import { checkOpenRuns, workflowsIn } from './check-runs';
import { countRuns } from './read-runs';
import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import type { Manifest } from '../../kube/types';
import type { WorkflowNode } from '../../topology';
import type { ReleaseContext } from '../context';
import { askerOf, counted } from '../dispatcher-client';
import { type Step, objectOf } from '../plan/change-set';
import { orReason } from '../queues/guard';

const BUDGET_MS = 5000;
const MAX_NAMED = 3;
/** A run that is paused already loses nothing. */
const STATUSES = ['running', 'waiting'] as const;

/** Replays the open runs of each workflow whose pods a plan replaces, and says which would pause. By its Deployment's key. */
export async function runNotes(context: ReleaseContext, steps: readonly Step[]): Promise<[string, string[]][]> {
  const rolled = steps.filter(replacesPods);
  if (rolled.length === 0 || !steps.some((step) => objectOf(step).metadata.labels?.[Label.WORKFLOW])) return [];
  const manifests = steps.map(({ desired: { manifest, address } }): Manifest => {
    const metadata = { ...manifest.object.metadata, namespace: address.namespace };
    return { ...manifest, object: { ...manifest.object, metadata } };
  });
  const notes: [string, string[]][] = [];
  for (const node of workflowsIn(manifests)) {
    const { name, namespace } = node;
    const step = rolled.find(({ desired: { address } }) => address.name === name && address.namespace === namespace);
    if (!step) continue;
    const found = await orReason(context, notesOnRuns(context, manifests, node));
    const unknown = `It is not known whether its open runs fit the new code. ${found}`;
    notes.push([step.desired.key, typeof found === 'string' ? [unknown] : found]);
  }
  return notes;
}

function replacesPods({ live, differences }: Step): boolean {
  return !!live && isKind(live, Kind.DEPLOYMENT) && differences.some(({ path }) => path.startsWith('spec.template'));
}

async function notesOnRuns({ api }: ReleaseContext, manifests: Manifest[], node: WorkflowNode): Promise<string[]> {
  const ask = askerOf(api, node.dispatcher);
  const request = { manifests, node, signal: api.signal, statuses: STATUSES, budgetMs: BUDGET_MS };
  const [{ checked, problems }, { workflows }] = await Promise.all([checkOpenRuns(ask, request), ask('/queues', {})]);
  const open = countRuns(workflows?.find(({ name }) => name === node.storedAs)?.counts, STATUSES);
  const rest = open > 1.1 * checked ? [`Only ${checked} of its ${open} open runs were replayed.`] : [];
  if (problems.length === 0) return rest.map((note) => `${note} "cdk8s-fn runs check" replays them all.`);
  return [
    `The new code would pause ${problems.length} of ${counted(checked, 'open run')}. "cdk8s-fn runs check" lists them.`,
    ...problems.slice(0, MAX_NAMED).map(({ id, error }) => `The run "${id}": ${error.message}`),
    ...rest,
  ];
}
