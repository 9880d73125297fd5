const DATA = { name: 'Ada', items: [1, 2, 3] };

const WAYS = {
  invoke: (context) => context.invoke('greet', DATA),
  async plain() {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(DATA) };
    const response = await fetch(process.env.GREET_URL, request);
    if (!response.ok) throw new Error(`The answer was ${response.status}.`);
    return response.json();
  },
};

/** Calls for a second, and answers with how many calls that was. */
exports.handler = async ({ data: { name, way } }, context) => {
  if (way === undefined) return { greeting: `Hello, ${name}` };
  const endsAt = performance.now() + 1000;
  let calls = 0;
  for (; performance.now() < endsAt; calls++) {
    if ((await WAYS[way](context)).greeting !== 'Hello, Ada') throw new Error('The answer was wrong.');
  }
  return calls;
};
