import { containerStatusesOf } from './containers';
import { referencesOf } from './references';
import { denialOf } from '../client/denial';
import { Builtin } from '../client/resources';
import type { Context } from '../context';
import { messageOf } from '../errors';
import { LiveObject, at } from '../objects/object';

/** What a pod's containers wrote to their termination logs, which its status repeats. */
function lastWordsOf(pod: LiveObject): string[] {
  return containerStatusesOf(pod).flatMap((status) =>
    ['state', 'lastState'].flatMap((state) => at<string>(status, state, 'terminated', 'message') ?? []),
  );
}

/** A pod may log what it reads, and the output of an apply is often kept by CI. This decides whose log may be shown. */
export class LogGuard {
  /** By the pod's UID: why its Secrets cannot be read, if they cannot. */
  private readonly obstacles = new Map<string, Promise<string | undefined>>();

  public constructor(private readonly context: Pick<Context, 'api' | 'redactor' | 'report'>) {}

  /** Has the redactor learn the pod's Secrets. If one cannot be read, this warns, and the log must not be shown. */
  public async allows(pod: LiveObject): Promise<boolean> {
    const { uid, name, namespace } = pod.metadata;
    const obstacle = await (this.obstacles.get(uid) ?? this.obstacles.set(uid, this.learn(pod)).get(uid));
    if (obstacle === undefined) return true;
    for (const words of lastWordsOf(pod)) this.context.redactor.hideAlso(words);
    this.context.report({
      type: 'warning',
      message:
        `The log of pod ${name} is not shown, as the values of its Secrets could not be hidden. ${obstacle} ` +
        `While the pod exists, "kubectl logs ${name} -n ${namespace}" shows the log as it is.`,
    });
    return false;
  }

  /** A diagnosis repeats what a container wrote as it ended, which may be the end of its log. This makes that safe. */
  public async coverLastWords(pods: readonly LiveObject[]): Promise<void> {
    for (const pod of pods) if (lastWordsOf(pod).length > 0) await this.allows(pod);
  }

  private async learn(pod: LiveObject): Promise<string | undefined> {
    const { api, redactor } = this.context;
    const learnSecret = async (name: string): Promise<void> => {
      const address = { resource: Builtin.SECRET, namespace: pod.metadata.namespace, name };
      const secret = await api.with({ idleMs: 5000 }).get(address);
      if (secret) redactor.learn(secret);
    };
    try {
      const read = referencesOf(at(pod, 'spec')).filter(({ kind, role }) => kind === 'Secret' && role !== 'pull');
      await Promise.all([...new Set(read.map(({ name }) => name))].map(learnSecret));
      return undefined;
    } catch (error) {
      api.signal?.throwIfAborted();
      return denialOf(error) ?? messageOf(error);
    }
  }
}
