import { errorDetails, reasonOf, resultOf } from '../../src/engine/delivery-rules';
import { eventOfRequest } from '../../src/engine/intake';

test("a request's event has no credential of its path", () => {
  const route = { trigger: 'in', path: '/{code}/{token}' };
  const { attributes } = eventOfRequest(route, { path: '/DE/hush', query: '', headers: {}, body: Buffer.alloc(0) });
  expect([attributes.subject, attributes.query]).toEqual(['/DE/REDACTED', undefined]);
});

test("a dead letter has no credential of its target's answer, even where the reason is cut inside one", () => {
  const padding = 'x'.repeat(175);
  const answered = (text: string) => resultOf({ status: 500, headers: {}, body: Buffer.from(text) });
  expect(reasonOf(answered(`${padding} postgres://ann:hush-hush-hush@db`))).toBe(
    `answered 500 ${padding} postgres://REDACTED@db`,
  );
  const { knativeerrordata } = errorDetails('http://a', answered('{"password":"hush"}'));
  expect(Buffer.from(knativeerrordata, 'base64').toString()).toBe('{"password":"REDACTED"}');
  expect(reasonOf({ succeeded: false, problem: 'no http://a/?token=hush' })).toBe('no http://a/?token=REDACTED');
});
