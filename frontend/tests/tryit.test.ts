import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, program, shows, useDesktop } from './support/desktop.ts';

const d = useDesktop((d) => {
  const text = { type: 'string' };
  const edits = { type: 'array', items: { type: 'object', properties: { oldText: text, line: { type: 'integer' } } } };
  const tools = d.write('~/tools.json', [
    {
      name: 'write',
      inputSchema: { type: 'object', properties: { path: text, text, edits }, required: ['path', 'text'] },
    },
    { name: 'reply', inputSchema: { type: 'object', properties: { result: { type: 'object' } } } },
    { name: 'sleep', inputSchema: { type: 'object', properties: { until: text } } },
  ]);
  d.cli('upstreams', 'add', 'box', '--', program('fixture'), '-tools', tools);
  d.cli('tools', 'add', d.write('~/grumble.sh', 'printf 42; echo 1 warning >&2; exit 3\n'));
});
const result = () => d.field('Result');

async function reply(...content: object[]) {
  await d.openTool('box_reply');
  await d.field('result (optional)').fill(JSON.stringify({ content }));
  await d.click('Run');
}

test('a required text is asked for, and one of several lines is sent exactly as typed', async () => {
  const file = d.write('~/notes', 'precious');
  await d.openTool('box_write');
  await d.field('path').fill(file);
  await d.click('Run');
  await shows(d.front.getByRole('alert'), /required/);
  assert.equal(d.read(file), 'precious');
  await d.field('text').pressSequentially('one\n  two\nthree');
  await d.field('text').press('Control+Enter');
  await shows(result(), /Done/);
  assert.equal(d.read(file), 'one\n  two\nthree');
  assert.equal(await d.field('edits (optional)').getAttribute('placeholder'), '[{"oldText":"text","line":1}]');
});

test('a script’s streams and exit code are shown apart, and an upstream’s JSON whole', async () => {
  await d.openTool('grumble');
  await d.click('Run');
  await shows(result(), /Failed\s+Exit code 3/);
  assert.deepEqual(await result().locator('pre').allTextContents(), ['42', '1 warning\n']);
  await reply({ type: 'text', text: '{"code":0,"stdout":"a","stderr":"","other":"kept"}' });
  await shows(result(), /"other": "kept"/);
});

test('an image is shown, and a result is scrolled to', async () => {
  await d.page.setViewportSize({ width: 1120, height: 520 });
  const square = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><rect width="40" height="40"/></svg>';
  await reply(
    { type: 'image', mimeType: 'image/svg+xml', data: btoa(square) },
    { type: 'text', text: 'line\n'.repeat(99) },
  );
  await eventually(async () =>
    assert.equal(
      await result()
        .locator('img')
        .evaluate((image: HTMLImageElement) => image.naturalWidth),
      40,
    ),
  );
  await eventually(async () => assert.ok(((await result().boundingBox())?.y ?? NaN) < 260));
});

test('a run outlasts a look at another tab, and is cancelled in plain words', async () => {
  await d.openTool('box_sleep');
  await d.field('until (optional)').fill(d.path('~/never'));
  await d.click('Run');
  await d.tab('Logs');
  await d.tab('Tools');
  assert.equal(await d.field('until (optional)').inputValue(), d.path('~/never'));
  await d.click('Cancel');
  await shows(result(), /Cancelled[^]*You cancelled it/);
});
