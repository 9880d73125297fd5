import { AppModel, HubModel, TriggerModel } from './app';
import { Random } from './random';

export const FIRST_APP: AppModel = {
  hubs: [
    { key: 'orders', name: 'orders', kind: 'Channel', steps: [] },
    { key: 'bus', name: 'bus', kind: 'Broker', steps: [] },
    { key: 'sale', name: 'sale', kind: 'Sequence', steps: ['reserve', 'charge', 'ship'] },
  ],
  triggers: [
    { key: 'on-order', name: 'on-order', hub: 'orders', target: 'invoice' },
    { key: 'on-paid', name: 'on-paid', hub: 'bus', type: 'paid', target: 'ledger' },
  ],
};

/** Changes an app as its author might. An edit that finds nothing to work on changes nothing. No name is used twice. */
export class Author {
  private names = 0;

  constructor(
    public app: AppModel,
    private readonly random: Random,
  ) {}

  public addTrigger(target = this.newName('fn')): void {
    const hub = this.anyHub('Channel', 'Broker');
    if (hub === undefined) return;
    const name = this.newName('on');
    const trigger = { key: name, name, hub: hub.key, type: this.anyType(), target };
    this.app = { ...this.app, triggers: [...this.app.triggers, trigger] };
  }

  public addTriggerIntoSequence(): void {
    this.addTrigger(this.addHubOf('Sequence'));
  }

  public renameTrigger(): void {
    this.changeTrigger(() => ({ name: this.newName('on') }));
  }

  public moveTrigger(): void {
    this.changeTrigger(() => ({ hub: this.anyHub('Channel', 'Broker')!.key }));
  }

  public refilterTrigger(): void {
    this.changeTrigger(() => ({ type: this.anyType() }));
  }

  public retargetTrigger(): void {
    const isSequence = (target: string) => this.app.hubs.some(({ key }) => key === target);
    this.changeTrigger(({ target }) => (isSequence(target) ? {} : { target: this.newName('fn') }));
  }

  public removeTrigger(): void {
    const chosen = this.random.pick(this.app.triggers);
    this.app = { ...this.app, triggers: this.app.triggers.filter((trigger) => trigger !== chosen) };
  }

  public addHub(): void {
    this.addHubOf(this.random.pick(['Channel', 'Broker', 'Sequence'] as const)!);
  }

  public renameHub(): void {
    this.changeHub(this.random.pick(this.app.hubs), () => ({ name: this.newName('hub') }));
  }

  public removeHub(): void {
    const gone = this.random.pick(this.app.hubs)?.key;
    this.app = {
      hubs: this.app.hubs.filter(({ key }) => key !== gone),
      triggers: this.app.triggers.filter(({ hub, target }) => hub !== gone && target !== gone),
    };
  }

  public addStep(): void {
    this.changeSteps((steps) => this.insert(steps, this.newName('step')));
  }

  public renameStep(): void {
    this.changeSteps((steps, chosen) => steps.map((step) => (step === chosen ? this.newName('step') : step)));
  }

  public moveStep(): void {
    this.changeSteps((steps, chosen) => this.insert(without(steps, chosen), chosen));
  }

  public removeStep(): void {
    this.changeSteps((steps, chosen) => (steps.length > 1 ? without(steps, chosen) : steps));
  }

  private addHubOf(kind: HubModel['kind']): string {
    const name = this.newName('hub');
    const steps = kind === 'Sequence' ? [this.newName('step'), this.newName('step')] : [];
    this.app = { ...this.app, hubs: [...this.app.hubs, { key: name, name, kind, steps }] };
    return name;
  }

  private changeTrigger(change: (trigger: TriggerModel) => Partial<TriggerModel>): void {
    const chosen = this.random.pick(this.app.triggers);
    const triggers = this.app.triggers.map((one) => (one === chosen ? { ...one, ...change(one) } : one));
    this.app = { ...this.app, triggers };
  }

  private changeHub(chosen: HubModel | undefined, change: (hub: HubModel) => Partial<HubModel>): void {
    this.app = { ...this.app, hubs: this.app.hubs.map((one) => (one === chosen ? { ...one, ...change(one) } : one)) };
  }

  private changeSteps(change: (steps: readonly string[], chosen: string) => readonly string[]): void {
    this.changeHub(this.anyHub('Sequence'), ({ steps }) => ({ steps: change(steps, this.random.pick(steps)!) }));
  }

  private insert(steps: readonly string[], step: string): string[] {
    const index = this.random.below(steps.length + 1);
    return [...steps.slice(0, index), step, ...steps.slice(index)];
  }

  private anyHub(...kinds: HubModel['kind'][]): HubModel | undefined {
    return this.random.pick(this.app.hubs.filter(({ kind }) => kinds.includes(kind)));
  }

  /** Most often one that nothing has published yet. */
  private anyType(): string | undefined {
    return this.random.pick([undefined, 'paid', this.newName('type'), this.newName('type')]);
  }

  private newName(prefix: string): string {
    return `${prefix}-${++this.names}`;
  }
}

export const EDITS = [
  'addTrigger',
  'addTriggerIntoSequence',
  'renameTrigger',
  'moveTrigger',
  'refilterTrigger',
  'retargetTrigger',
  'removeTrigger',
  'addHub',
  'renameHub',
  'removeHub',
  'addStep',
  'renameStep',
  'moveStep',
  'removeStep',
] as const satisfies readonly (keyof Author)[];

export type Edit = (typeof EDITS)[number];

function without(steps: readonly string[], gone: string): string[] {
  return steps.filter((step) => step !== gone);
}
