import { Leftovers } from '../../src/runtime/dispatcher/store/leftovers';

// A test cannot stop a server between an acknowledgement and its removal, so these stand in for the streams.

test('an event that stays behind its consumer is queued again, and one that is on its way out is not', async () => {
  const due = new Set([3, 9, 12]);
  const consumer = { created: 'first', ack_floor: { stream_seq: 5 } };
  const moved: unknown[] = [];
  const leftovers = new Leftovers(
    { manager: { consumers: { info: async () => consumer } } } as any,
    { queues: new Map([['work', { config: {}, state: { messages: 3 } }]]) } as any,
    {
      list: () => [...due].map((position) => ({ position, key: [position], event: position })),
      remove: (_stream: string, position: number) => due.delete(position),
    } as any,
    async ({ event }) => moved.push(event),
  );
  await leftovers.requeue();
  consumer.ack_floor.stream_seq = 10;
  await leftovers.requeue();
  expect([moved, [...due]]).toEqual([[3], [9, 12]]);
  consumer.created = 'on a new disk';
  await leftovers.requeue();
  expect(moved).toEqual([3]);
});
