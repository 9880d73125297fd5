import type { WorkflowHandler } from 'cdk8s-fn/handler';

export const handler: WorkflowHandler<{ cents: number }> = async ({ data: { cents } }, workflow) => {
  const order = workflow.id;
  await workflow.step('charge', ({ invoke, key }) => invoke('bank', { key, order, cents }), {
    undo: (_receipt, { invoke, key }) => invoke('bank', { key, order, cents: -cents }),
  });
  const answer = await workflow.waitFor<{ by: string }>('approval', {
    timeoutSeconds: Number(process.env.PATIENCE_SECONDS),
  });
  if (!answer) throw new Error('Nobody approved it');
  return { approvedBy: answer.by };
};
