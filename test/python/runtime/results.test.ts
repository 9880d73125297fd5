import { PYTHON } from './program';
import { EVENT_HEADERS } from '../../runtime/support/client';
import { evaluator } from '../../runtime/support/evaluate';
import { Pod, usePod } from '../../runtime/support/pod';

const source = `
import asyncio, http, types, uuid
from cdk8s_fn import Response
def failure(**fields):
    error = OSError(2, "gone")
    vars(error).update(fields)
    return error
def handler(event, context): return eval(event.data)`;
const pod = usePod({ ...PYTHON, entry: 'main.py', code: { 'main.py': source } });
const returning = evaluator(pod);

afterAll(Pod.stopAll);

test('a header may be a list, bytes, a number or None', async () => {
  const given = '{"Set-Cookie": ["a=1", "b=2"], "etag": b"x", "age": 3, "id": uuid.UUID(int=0), "none": None}';
  const { headers, text } = await returning(`Response(memoryview(b"AB"), headers=${given})`);
  expect(headers).toMatchObject({
    'set-cookie': ['a=1', 'b=2'],
    etag: 'x',
    age: '3',
    id: expect.stringMatching(/^0+-/),
  });
  expect([text, headers.none]).toEqual(['AB', undefined]);
});

test.each([
  ['{"rows": [{"tags": {1}}]}', 'The set at rows[0].tags cannot be sent'],
  ['{"mean": float("nan")}', 'The nan at mean cannot be sent'],
  ['{"by": {(1, 2): 3}}', 'The key (1, 2) at by cannot be sent'],
  ['(lambda a: a.append(a) or {"a": a})([])', 'The circular reference at a[0] cannot be sent'],
  ['("no", 404)', 'To set it, return Response(body, status=...)'],
  ['Response(headers={"link": {"a": 1}})', "The header 'link' has a value of type dict"],
  ['Response(headers={"link": object()})', "The header 'link' has a value of type object"],
])('%s fails, and the log names the part', async (expression, message) => {
  expect(await returning(expression)).toMatchObject({
    status: 500,
    lines: [{ error: { message: expect.stringContaining(message) } }],
  });
});

test.each([
  ['("no", 500)', 500, 500],
  ['(None, http.HTTPStatus.CONFLICT, {"a": "b"})', 500, 500],
  ['({"id": 1}, 201)', 500, 202],
  ['types.SimpleNamespace(status_code=502, headers={})', 500, 500],
  ['ValueError("a")', 500, 500],
  ['{"saved": [asyncio.get_event_loop().create_future()]}', 500, 500],
  ['["no", 500]', 200, 202],
  ['("apples", 12)', 200, 202],
])('%s gives a request %i, and an event %i', async (json, ...statuses) => {
  const answers = [await pod().internal.call({ json }), await pod().internal.call({ json, headers: EVENT_HEADERS })];
  expect(answers.map(({ status }) => status)).toEqual(statuses);
});

test('a logged error keeps its plain fields, and nothing that may hold a credential', async () => {
  const own = 'code="E1", token="hush", request={"a": "hush"}, dsn="pg://u:hush@db/a"';
  const { lines } = await returning(`context.log.info("a", error=failure(${own}))`);
  expect(lines).toMatchObject([{ error: { errno: 2, code: 'E1', dsn: 'pg://REDACTED@db/a' } }]);
  expect(JSON.stringify(lines)).not.toContain('hush');
});
