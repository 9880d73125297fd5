import type { GroupPartitionsAssigner, GroupPartitionsAssignments } from '@platformatic/kafka';

/**
 * Deals each topic's partitions in turn to the members that read it. The client's own assigner gives every member the
 * leader's topics, which leaves partitions unread while a change of `topics` rolls out.
 */
export const assignPartitions: GroupPartitionsAssigner = (_leader, members, _topics, metadata) => {
  const shares: GroupPartitionsAssignments[] = [...members.keys()].map((memberId) => ({
    memberId,
    assignments: new Map(),
  }));
  let turn = 0;
  for (const [topic, { partitionsCount }] of metadata.topics) {
    const readers = shares.filter(({ memberId }) => members.get(memberId)!.topics?.includes(topic));
    for (let partition = 0; partition < partitionsCount && readers.length > 0; partition++) {
      const { assignments } = readers[turn++ % readers.length];
      if (!assignments.has(topic)) assignments.set(topic, { topic, partitions: [] });
      assignments.get(topic)!.partitions.push(partition);
    }
  }
  return shares;
};
