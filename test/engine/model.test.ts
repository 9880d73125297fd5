import fc from 'fast-check';
import { EDITS } from './model/edits';
import { ACROSS_A_REORDER } from './model/ledger';
import { Deploy, Scenario, Simulation } from './model/simulation';
import { Engine } from '../../src/engine/engine';
import { Hubs } from '../../src/engine/hubs';

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const RUNS = Number(process.env.FUZZ_RUNS ?? 40);
const TIMEOUT_MS = 120_000 + 1000 * RUNS;

const seconds = (max: number) => fc.nat(max * 10).map((tenths) => tenths * 100);
const edits = fc.array(fc.constantFrom(...EDITS), { minLength: 1, maxLength: 3 });
const deploys = fc.record<Deploy>({
  change: fc.oneof({ arbitrary: edits, weight: 7 }, { arbitrary: fc.constant('rollBack' as const), weight: 1 }),
  watchLag: seconds(1),
  functionsLag: seconds(4),
  dispatchersLag: seconds(10),
  overlap: seconds(6),
  rest: seconds(10),
});
const scenarios = fc.noBias(
  fc.record<Scenario>({
    seed: fc.noShrink(fc.nat()),
    canWatch: fc.boolean(),
    replicas: fc.integer({ min: 1, max: 2 }),
    deploys: fc.array(deploys, { minLength: 1, maxLength: 6 }),
  }),
);

afterEach(() => jest.restoreAllMocks());

test(
  'whatever is edited while events flow, each is handled or kept, and a new step repeats none',
  async () => {
    const property = fc.asyncProperty(scenarios, async (scenario) => {
      const { faults, accepted, handled } = await new Simulation(scenario).run();
      expect(faults.filter((fault) => !fault.endsWith(ACROSS_A_REORDER))).toEqual([]);
      expect(Math.min(accepted, handled)).toBeGreaterThan(0);
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS });
  },
  TIMEOUT_MS,
);

// An event goes on from the step where it waits, wherever that is moved to. The model applies as kubectl does, with no guard.
test('steps that are reordered while events wait are repeated and skipped, which is why `apply` stops that', async () => {
  const move: Deploy = {
    change: ['moveStep'],
    watchLag: 0,
    functionsLag: 0,
    dispatchersLag: 0,
    overlap: 0,
    rest: 5000,
  };
  const { faults } = await new Simulation({ seed: 1, canWatch: true, replicas: 1, deploys: [move, move, move] }).run();
  const kinds = new Set(faults.map((fault) => fault.replace(/^\S+ (\w+ the step) \S+/, '$1')));
  expect(kinds).toEqual(new Set([`repeated the step${ACROSS_A_REORDER}`, `skipped the step${ACROSS_A_REORDER}`]));
});

test.each<[string, () => unknown, RegExp]>([
  ['follow', () => jest.spyOn(Hubs.prototype, 'follow').mockReturnValue(), /was lost for the trigger/],
  ['rescue', () => jest.spyOn(Hubs.prototype, 'rescue').mockResolvedValue(0), /was lost for the trigger/],
  ['inherit', () => jest.spyOn(Engine.prototype, 'inherit').mockResolvedValue(), /did not follow the renamed queue/],
])(
  'the model finds a fault when `%s` does nothing',
  async (_, disable, fault) => {
    disable();
    const property = fc.asyncProperty(scenarios, async (scenario) => {
      const { faults } = await new Simulation(scenario).run();
      return !faults.some((text) => fault.test(text));
    });
    const { failed, errorInstance } = await fc.check(property, { seed: 1, numRuns: 40, endOnFailure: true });
    expect([failed, String(errorInstance)]).toEqual([true, expect.stringContaining('returning false')]);
  },
  TIMEOUT_MS,
);
