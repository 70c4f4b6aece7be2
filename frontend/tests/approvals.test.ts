import assert from 'node:assert/strict';
import { test } from 'node:test';
import { program, shows, useDesktop } from './support/desktop.ts';

const d = useDesktop((d) => {
  d.cli('upstreams', 'add', 'box', '--', program('fixture'));
  d.cli('hooks', 'enable', 'confirm-destructive');
});
const prompt = () => d.page.getByRole('dialog');

test('approvals from two gateways queue, and each answer covers its own call', async () => {
  const [one, two] = [await d.connect('first-client'), await d.connect('second-client')];
  const first = one.run('box_write', { path: d.path('~/one'), text: 'safe\u202egnp.exe' });
  await shows(prompt(), /first-client wants to run box_write[^]*may change or delete[^]*safe\\u202egnp/);
  const second = two.run('box_write', { path: d.path('~/two'), text: 'two' });
  await shows(prompt(), /1 more waiting/);

  await d.front.getByRole('button', { name: 'Allow once', disabled: false }).waitFor();
  for (const key of ['Enter', 'Space', 'Escape']) await d.page.keyboard.press(key); // typing meant for another window
  await d.front.getByRole('button', { name: 'Deny' }).dblclick({ delay: 120 });
  assert.match(await first, /^ERROR.*did not give it/);
  await shows(prompt(), /second-client/);
  await d.finish('Allow once');
  assert.equal(await second, 'written');
  assert.deepEqual([d.read('~/one'), d.read('~/two')], ['', 'two']);
});

test('a prompt vanishes when its call is cancelled, its gateway dies or its client closes', async () => {
  const client = await d.connect();
  void client.run('box_write', { path: d.path('~/never'), text: 'x' });
  await prompt().waitFor();
  client.send({ method: 'notifications/cancelled', params: { requestId: client.lastId } });
  await prompt().waitFor({ state: 'detached' });
  void client.run('box_write', { path: d.path('~/never'), text: 'x' });
  await prompt().waitFor();
  client.child.kill('SIGKILL');
  await prompt().waitFor({ state: 'detached' });
  const closing = await d.connect();
  void closing.run('box_write', { path: d.path('~/never'), text: 'x' });
  await prompt().waitFor();
  closing.child.stdin?.end();
  await prompt().waitFor({ state: 'detached', timeout: 4000 });
  assert.equal(d.read('~/never'), '');
});

test('new code is shown as code, and can only be allowed once', async () => {
  const scriptText = '# Greets.\necho "hello"\n';
  const adding = (await d.connect()).run('tf_tool_add', {
    id: 'hi',
    name: 'Hi',
    invoke: { type: 'script', path: 'scripts/hi.sh' },
    scriptText,
  });
  assert.equal(await prompt().getByLabel('scriptText').locator('pre').textContent(), scriptText);
  assert.equal(
    await prompt()
      .getByRole('button', { name: /Always/ })
      .count(),
    0,
  );
  await d.finish('Allow once');
  await adding;
  assert.equal(d.read('tools/scripts/hi.sh'), scriptText);
});

test('short arguments come before long ones, and “This session” covers that client alone', async () => {
  const client = await d.connect();
  const asked = client.run('box_write', { text: 'a line\n'.repeat(500), path: d.path('~/long') });
  await shows(prompt(), /^[^]{0,400}path\s+".*\/long"/);
  await d.finish('This session');
  assert.equal(await asked, 'written');
  assert.equal(await client.run('box_write', { text: 'again', path: d.path('~/long') }), 'written');
  const other = (await d.connect()).run('box_write', { text: 'other', path: d.path('~/long') });
  await d.finish('Deny');
  assert.match(await other, /^ERROR/);
});

test('a program’s source is shown, and “This run” covers its later calls', async () => {
  const code = `for (const text of ['a', 'b']) await tools.box_write({ path: '${d.path('~/looped')}', text });`;
  const running = (await d.connect()).request('tools/call', { name: 'toolfunnel_run_code', arguments: { code } });
  assert.equal(await prompt().getByLabel('The program that makes this call').locator('pre').textContent(), code);
  await d.finish('This run');
  assert.ok(!(await running).result?.isError);
  assert.equal(d.read('~/looped'), 'b');
});

test('always allow exempts that tool alone, until it is taken back', async () => {
  const client = await d.connect();
  const asked = client.run('box_whoami');
  const waiting = (await d.connect()).run('box_whoami');
  await shows(prompt(), /1 more waiting/);
  await d.finish('Always allow this tool');
  for (const answer of await Promise.all([asked, waiting])) assert.match(answer, /"pid"/);
  assert.match(await client.run('box_whoami'), /"pid"/);

  await d.tab('Hooks');
  await shows(d.front, /Always allows box_whoami/);
  await d.click('Edit pre-tool-use/confirm-destructive');
  await d.click('Stop skipping box_whoami');
  await d.finish('Save');
  const again = client.run('box_whoami');
  await d.finish('Deny');
  assert.match(await again, /^ERROR/);
});
