import { checkTurnOf } from '../../src/engine/workflows/check';
import { readCall } from '../../src/engine/workflows/outbox';
import { Run } from '../../src/engine/workflows/run';
import { runIn } from '../../src/operate/runs/export-runs';

// Format 1, as users have stored and exported it. Every later release must read this as it stands.
const LINE = `{"workflow":"order","namespace":"shop","run":{
"head":{"format":1,"id":"o1","uid":"u","version":2,"status":"waiting","startedAt":1,"updatedAt":9,"length":13,"due":5000,"waitsFor":"ship","sent":13,"seen":7,"armed":5000},
"entries":[
{"type":"start","event":{"attributes":{"specversion":"1.0","id":"o1","source":"/s","type":"t"},"base64":"e30="},"identity":"i","at":1},
{"type":"tried","name":"charge","kind":"step","attempt":1,"ms":3,"error":{"type":"Error","message":"No"},"due":2,"at":1},
{"type":"again","name":"charge","kind":"step","attempt":2,"at":2},
{"type":"done","name":"charge","kind":"step","attempt":2,"ms":3,"value":"9007199254740993","at":3},
{"type":"signal","name":"ok","data":"{}","key":"k","at":4},
{"type":"asked","name":"approval","kind":"signal","signal":"ok","due":900,"at":5},
{"type":"done","name":"approval","kind":"signal","signal":4,"at":5},
{"type":"paused","error":{"message":"A bug","step":"approval"},"at":6},
{"type":"retry","at":7},
{"type":"failed","name":"mail","kind":"step","attempt":1,"error":{"message":"Gone"},"at":8},
{"type":"asked","name":"ship","kind":"invoke","alias":"s","callee":{"workflow":"ship"},"child":"o1/ship-0","data":"1","at":8},
{"type":"asked","name":"nap","kind":"sleep","due":5000,"at":8},
{"type":"signal","name":"early","key":"l","at":9}]}}`;

test('a journal of format 1 replays, and waits for what it waited for', () => {
  const { run: stored } = runIn(JSON.parse(LINE));
  expect(checkTurnOf(stored)).toMatchObject({
    uid: 'u',
    version: 2,
    seen: 2,
    notices: [
      { type: 'done', name: 'charge', kind: 'step', value: '9007199254740993' },
      { type: 'done', name: 'approval', kind: 'signal', value: '{}' },
      { type: 'failed', name: 'mail', kind: 'step', error: { message: 'Gone' } },
      { type: 'open', name: 'ship', kind: 'invoke' },
      { type: 'open', name: 'nap', kind: 'sleep' },
    ],
  });
  const run = new Run(stored);
  expect([run.currentHead(), [...run.untakenSignals], run.operations.get('ship')!.child]).toEqual([
    stored.head,
    [12],
    'o1/ship-0',
  ]);
});

test('so does a call in its queue', () => {
  const attributes = {
    id: 'k',
    fncaller: '%7B%22id%22%3A%22o1%22%2C%22uid%22%3A%22u%22%2C%22name%22%3A%22a%22%2C%22call%22%3A3%7D',
  };
  expect(readCall({ attributes, body: Buffer.alloc(0) }).caller).toEqual({ id: 'o1', uid: 'u', name: 'a', call: 3 });
});
