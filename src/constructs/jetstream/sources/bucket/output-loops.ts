import { IConstruct } from 'constructs';
import { bucketUri, KeyFilter } from '../../../../contract/inputs/bucket';
import { BucketAddress, OutputRule } from '../../../../contract/object-job';
import { mayTrigger } from '../../../../rules/buckets';
import { groupBy } from '../../../../rules/grouping';
import { Checker } from '../../../core/checks/checker';
import { isAttached } from '../../../core/checks/diagnostics';
import { perApp } from '../../../core/checks/per-app';
import { findCycles } from '../../../core/events/find-cycles';
import { namespaceOf } from '../../../core/objects/references';

/** A trigger whose job turns the objects of one place into those of another. */
export interface Conversion {
  readonly scope: IConstruct;
  readonly input: KeyFilter & { readonly bucket: BucketAddress };
  readonly output: OutputRule & { readonly bucket: BucketAddress };
}

interface Link {
  readonly from: Conversion;
  readonly next: Conversion;
}

/** Finds the jobs whose output would start them again, at once or through other jobs. */
export class OutputLoops {
  public static readonly of = perApp((app) => new OutputLoops(app));

  private readonly conversions: Conversion[] = [];

  private constructor(app: IConstruct) {
    new Checker(app).atSynth(() => this.check());
  }

  public add(conversion: Conversion): void {
    this.conversions.push(conversion);
  }

  private check(): void {
    const conversions = this.conversions.filter(({ scope }) => isAttached(scope));
    const byBucket = groupBy(conversions, ({ input }) => input.bucket.name);
    const reported = new Set<Conversion>();
    // Two addresses may be of one store, so buckets of one name are worth a warning.
    for (const isCertain of [true, false]) {
      const linksFrom = (from: Conversion): Link[] =>
        (byBucket.get(from.output.bucket.name) ?? [])
          .filter(({ input }) => mayTrigger(from.output, input))
          .filter(
            ({ input, scope }) =>
              !isCertain || storeOf(input.bucket, scope) === storeOf(from.output.bucket, from.scope),
          )
          .map((next) => ({ from, next }));
      for (const cycle of findCycles(conversions, ({ scope }) => scope.node.path, linksFrom)) {
        if (cycle.some(({ from }) => reported.has(from))) continue;
        cycle.forEach(({ from }) => reported.add(from));
        report(cycle, isCertain);
      }
    }
  }
}

function report(cycle: readonly Link[], isCertain: boolean): void {
  const place = ({ bucket, prefix }: Conversion['output']): string => `${bucketUri(bucket.name)}/${prefix}`;
  const path = cycle.map(
    ({ from: { scope, input, output } }) =>
      `\n  ${scope.node.path} takes ${place(input)} and uploads to ${place(output)}`,
  );
  const fix = 'Give `output` a prefix that these triggers do not take, or `suffixes` that their `suffix` rules out.';
  const check = new Checker(cycle[0].from.scope);
  if (isCertain) {
    check.fail(`A job's output would trigger its own input, without end:${path.join('')}\n${fix}`);
  } else {
    check.warn('possible-loop', `If these buckets are in one store, a job triggers itself:${path.join('')}\n${fix}`);
  }
}

/** The same text for the addresses of one Service, and for all of Amazon's, where a bucket's name is unique. */
function storeOf({ endpoint = 'https://s3.amazonaws.com' }: BucketAddress, scope: IConstruct): string {
  const host = /^\w+:\/\/(.*?)\.?(?::\d+)?\/?$/.exec(String(endpoint).toLowerCase())?.[1] ?? '';
  if (host.endsWith('.amazonaws.com')) return 'amazonaws.com';
  return host.includes('.') ? host.replace(/\.svc(\..*)?$/, '') : `${host}.${namespaceOf(scope) ?? ''}`;
}
