import { CloudEvent, HTTP } from 'cloudevents';
import fc from 'fast-check';
import { EVENT_HEADERS, type Request } from '../support/client';
import { type Program, usePod } from '../support/pod';

const ENVELOPE = { specversion: '1.0', id: 'e1', source: '/shop', type: 'order.created' };

const structured = (members: object): Request => ({
  headers: { 'content-type': 'application/cloudevents+json' },
  json: { ...ENVELOPE, ...members },
});

export function events(program: Program): void {
  const silent = usePod(program);
  const replying = usePod(program, { config: { replyType: 'order.checked' } });
  const seen = async (request: Request) => (await replying().internal.call(request)).json;

  describe.each(['binary', 'structured'] as const)('from the SDK in %s mode', (mode) => {
    test.each([
      ['application/json', { sku: 'é' }, { sku: 'é' }],
      ['text/plain', 'hello', 'hello'],
      ['application/octet-stream', Uint8Array.of(0, 255), { hex: '00ff' }],
    ])('with %s', async (datacontenttype, data, expected) => {
      const attributes = {
        id: 'e1',
        source: '/shop',
        type: 'order.created',
        subject: 'o-1',
        time: '2024-01-02T03:04:05.000Z',
      };
      const extensions = { knativeerrorcode: 503, urgent: true };
      const { headers, body } = HTTP[mode](
        new CloudEvent<unknown>({ ...attributes, ...extensions, dataschema: 'urn:order', datacontenttype, data }),
      );
      expect(await seen({ headers, body: body as string })).toEqual({
        ...attributes,
        dataContentType: datacontenttype,
        dataSchema: 'urn:order',
        extensions: { knativeerrorcode: '503', urgent: 'true' },
        data: expected,
        http: expect.objectContaining({ method: 'POST' }),
      });
    });
  });

  test.each<[object, unknown]>([
    [{}, null],
    [{ data: '{"a":1}', subject: null }, '{"a":1}'],
    [{ datacontenttype: 'application/json', data_base64: btoa('{"a":1}') }, { a: 1 }],
    [{ datacontenttype: 'text/plain; charset=iso-8859-1', data: 'é' }, 'é'],
  ])('reads the data of %j', async (members, data) => {
    expect((await seen(structured(members))).data).toEqual(data);
  });

  test.each([
    ['New York', 'New York'],
    ['a%2Fb', 'a%2Fb'],
    ['"a \\"b\\""', '"a \\"b\\""'],
    ['100%', '100%'],
    [Buffer.from('Zürich €').toString('latin1'), 'Zürich €'],
    ['Z\xfcrich', 'Zürich'],
  ])('reads the header %s as Knative means it', async (header, subject) => {
    expect((await seen({ headers: { ...EVENT_HEADERS, 'ce-subject': header } })).subject).toBe(subject);
  });

  test('any attribute that a header can hold arrives intact', async () => {
    await fc.assert(
      fc.asyncProperty(fc.string({ unit: 'grapheme' }), async (text) => {
        const subject = `<${text}>`;
        const headers = { ...EVENT_HEADERS, 'ce-subject': Buffer.from(subject).toString('latin1') };
        expect((await seen({ headers })).subject).toBe(subject);
      }),
      { seed: 2, numRuns: 30 },
    );
  });

  test.each<[Request, number, RegExp]>([
    [{ headers: { 'ce-type': 'a' } }, 400, /has no specversion, id, source\./],
    [{ headers: { ...EVENT_HEADERS, 'ce-id': '' } }, 400, /has no id\./],
    [{ headers: { ...EVENT_HEADERS, 'ce-specversion': '2.0' } }, 400, /"2.0". Send version 1.0/],
    [structured({ type: undefined }), 400, /has no type\./],
    [structured({ type: ['a'] }), 400, /"type" must be a string/],
    [structured({ data_base64: '#!' }), 400, /not base64/],
    [structured({ data_base64: 7 }), 400, /not base64/],
    [structured({ data: 1, data_base64: 'AA==' }), 400, /both/],
    [{ ...structured({}), json: [] }, 400, /JSON object/],
    [{ headers: { 'content-type': 'application/cloudevents+avro' }, json: [] }, 415, /one event a request/],
  ])('refuses %j', async (request, status, error) => {
    expect(await silent().internal.call(request)).toMatchObject({
      status,
      json: { error: expect.stringMatching(error) },
    });
  });

  test('without a reply type, the value is dropped', async () => {
    const { status, text, headers } = await silent().internal.call({
      action: 'data',
      headers: EVENT_HEADERS,
      json: 'ok',
    });
    expect([status, text, headers['ce-type'], headers['content-type']]).toEqual([202, '', undefined, undefined]);
  });

  test('a generator runs to its end even though its pieces are dropped', async () => {
    expect(
      await silent().internal.call({ action: 'pieces', headers: EVENT_HEADERS, json: ['a', 'fail'] }),
    ).toMatchObject({ status: 500 });
    expect(await silent().internal.call({ action: 'pieces', headers: EVENT_HEADERS, json: ['a'] })).toMatchObject({
      status: 202,
      text: '',
    });
  });

  test('with a reply type, the value is an event that the SDK accepts', async () => {
    const { status, headers, text } = await replying().internal.call({
      action: 'data',
      headers: EVENT_HEADERS,
      json: { ok: true },
    });
    const reply = HTTP.toEvent({ headers, body: text }) as CloudEvent;
    expect([status, reply.validate()]).toEqual([200, true]);
    expect(reply).toMatchObject({ type: 'order.checked', source: '/functions/probe', data: { ok: true } });
  });

  test('a redelivery gets the same reply id, and another event another', async () => {
    const ids = [];
    for (const change of [{}, {}, { 'ce-id': 'e2' }, { 'ce-source': '/other' }]) {
      ids.push((await replying().internal.call({ headers: { ...EVENT_HEADERS, ...change } })).headers['ce-id']);
    }
    expect(ids[1]).toBe(ids[0]);
    expect(new Set([...ids, 'e1']).size).toBe(4);
  });

  test('no value is no reply', async () => {
    const { status, text, headers } = await replying().internal.call({ action: 'data', headers: EVENT_HEADERS });
    expect([status, text, headers['ce-id']]).toEqual([202, '', undefined]);
  });

  test('a plain call never gets a reply event', async () => {
    const { text, headers } = await replying().internal.call({ action: 'data', json: 'plain' });
    expect([text, headers['ce-id']]).toEqual(['plain', undefined]);
  });

  test.each([
    ['without', silent],
    ['with', replying],
  ])('a Response wins %s a reply type', async (_name, pod) => {
    const { status, text, headers } = await pod().internal.call({
      action: 'response',
      headers: EVENT_HEADERS,
      json: { status: 422, body: 'no' },
    });
    expect([status, text, headers['ce-id']]).toEqual([422, 'no', undefined]);
  });
}
