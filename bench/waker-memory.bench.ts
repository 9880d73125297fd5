// The memory of a waker with 200 functions: at rest, after some wakes, and at its peak under a burst.
import { setTimeout as sleep } from 'node:timers/promises';
import { JsonPatch } from 'cdk8s';
import { Cpu } from 'cdk8s-plus-27';
import { Code, Function, Runtime, Scaling } from '../src';
import { Cluster, inNamespace, isAnswered } from './wake/namespace';

const FUNCTIONS = 200;
const AWAKE = 10;
const BURST = 500;
const TARGET_MIB = 80;
const WATCH_MS = 30_000;
const READ_STATUS = "process.stdout.write(require('fs').readFileSync('/proc/1/status'))";

async function measure({ kubectl, addresses }: Cluster): Promise<void> {
  const report = (state: string): number => {
    const status = kubectl('exec', 'statefulset/app-waker', '--', 'node', '-e', READ_STATUS);
    const [resident, own] = ['VmRSS', 'RssAnon'].map(
      (field) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)![1]) / 1024,
    );
    console.log(`| ${state} | ${Math.round(resident)} | ${Math.round(own)} |`);
    return resident;
  };
  const call = async (index: number): Promise<void> => {
    if (!(await isAnswered(addresses[`fn-${index}`]))) throw new Error(`A call to fn-${index} failed.`);
  };

  console.log('| Waker | Resident, MiB | Of that its own |\n|---|--:|--:|');
  await sleep(WATCH_MS / 3);
  const asleep = report(`${FUNCTIONS} functions asleep`);
  for (let index = 0; index < AWAKE; index++) await call(index);
  await sleep(WATCH_MS);
  const awake = report(`${AWAKE} of them awake`);
  await Promise.all(Array.from({ length: BURST }, () => call(AWAKE)));
  const most = Math.max(asleep, awake, report(`Just after holding ${BURST} requests`));
  if (most >= TARGET_MIB) process.exitCode = 1;
  console.log(`\n${process.exitCode ? 'MISSED' : 'Met'}: under ${TARGET_MIB} MiB`);
}

inNamespace((chart) => {
  for (let index = 0; index < FUNCTIONS; index++) {
    const { workload } = new Function(chart, `fn-${index}`, {
      code: Code.fromInline('exports.handler = () => 1;'),
      runtime: Runtime.NODE_24,
      scaling: Scaling.onDemand({ max: 1 }),
      resources: { cpu: { request: Cpu.millis(5) } },
    });
    // One node has no room for all their first pods.
    workload.addJsonPatch(JsonPatch.add('/spec/replicas', 0));
  }
}, measure).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
