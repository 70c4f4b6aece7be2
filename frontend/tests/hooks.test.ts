import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toConditions, toExpression } from '../src/hooks/conditions.ts';
import { eventually, shows, useDesktop } from './support/desktop.ts';

const manifest = 'hooks/hooks.manifest.json';
const d = useDesktop((d) => d.write(manifest, '{\n  // mine\n  "hooks": []\n}\n'));

test('a rule from the form shows what it matches, and denies a client’s call', async () => {
  const client = await d.connect();
  await d.tab('Hooks');
  await d.click('Add a rule');
  await d.field('Name').fill('no-force');
  await d.field('Tools').fill('Ech(');
  await shows(d.front.getByRole('alert'), /matcher/i);
  await d.field('Tools').fill('Echo|Hash');
  await shows(d.field('Matching tools'), /2 of 17 tools:\s+Echo\s+Hash/);
  await d.click('Add a condition');
  await d.field('Argument 1').fill('force');
  await d.field('Value 1').fill('true');
  await d.click('Add a condition');
  await d.field('Argument 2').fill('count');
  await d.field('Test 2').selectOption('is more than');
  await d.field('Value 2').fill('3');
  await d.field('Reason').fill('Not by force.');
  await d.finish('Save');

  assert.match(d.read(manifest), /\/\/ mine/);
  assert.match(await client.run('echo', { force: true, count: 4 }), /^ERROR.*pre-tool-use\/no-force: Not by force/);
  for (const args of [{ force: true, count: 3 }, { force: false, count: 4 }, {}]) assert.doesNotMatch(await client.run('echo', args), /^ERROR/);
  await d.set('Enable pre-tool-use/no-force', false);
  assert.doesNotMatch(await client.run('echo', { force: true, count: 4 }), /^ERROR/);
  await d.set('Enable pre-tool-use/no-force', true);
});

test('the rule reopens as a form, and can become an expression', async () => {
  await d.click('Edit pre-tool-use/no-force');
  assert.equal(await d.field('Value 2').inputValue(), '3');
  await d.click('Expression');
  await d.field('Expression').fill('tool_input.force ==');
  await shows(d.front.getByRole('alert'), /not a valid expression/);
  await d.click('Save');
  await d.field('Expression').fill('len(keys(tool_input)) > 1');
  await d.field('Then').selectOption('Ask me first');
  await d.finish('Save');
  assert.match(d.read(manifest), /len\(keys\(tool_input\)\) > 1/);
});

test('a script hook is written and obeyed, and a dry run shows each verdict', async () => {
  await d.click('New hook');
  await d.click('Script or command');
  await d.field('Name').fill('private');
  await d.field('Script file').fill('scripts/private.sh');
  await shows(d.field('Script'), /grep/);
  await d.finish('Save');
  assert.match(await (await d.connect()).run('echo', { path: '.env' }), /^ERROR.*That file is private/);

  await d.click('Dry run');
  await d.field('Tool').fill('echo');
  await d.field('Arguments').fill('{"a": 1, "b": 2}');
  await d.click('Run the hooks');
  await shows(d.front, /You would be asked first[^]*private\s+allow[^]*no-force[^]*ask/);
  await d.finish('Close');
});

test('a hook that is broken on disk stands out, and can be fixed or removed', async () => {
  d.write(manifest, d.read(manifest).replace('Echo|Hash', 'Echo('));
  await shows(d.field('pre-tool-use/no-force').getByRole('alert'), /matcher/i);
  await d.page.getByRole('navigation').getByRole('img', { name: '1 notice' }).waitFor();
  await d.click('Fix');
  await d.field('Tools').fill('Echo');
  await d.finish('Save');
  await d.page.getByRole('alert').waitFor({ state: 'detached' });
  await d.click('Remove pre-tool-use/no-force');
  await d.finish('Remove');
  await eventually(() => assert.doesNotMatch(d.read(manifest), /no-force/));
});

test('imports Claude Code’s hooks on MCP tools, after showing them', async () => {
  const hook = (matcher: string, command: string) => ({ matcher, hooks: [{ type: 'command', command }] });
  d.write('~/.claude/settings.json', { hooks: { PreToolUse: [hook('mcp__github__.*', 'echo checked'), hook('Bash', 'echo shell')] } });
  await d.click('Import…');
  await shows(d.front, /echo checked[^]*New[^]*echo shell[^]*Left out/);
  await d.finish('Import 1 hook');
  assert.match(d.read(manifest), /echo checked/);
  assert.doesNotMatch(d.read(manifest), /echo shell/);
});

test('a broken file is named on every tab, and is not overwritten', async () => {
  d.write(manifest, '{ "hooks": [ oops');
  await shows(d.front.getByRole('alert').first(), /hooks\.manifest\.json: line 1, column/);
  await d.front.getByRole('switch', { name: 'Enable pre-tool-use/private' }).click();
  await d.page.getByRole('button', { name: 'Dismiss' }).waitFor();
  assert.equal(d.read(manifest), '{ "hooks": [ oops');
});

test('any text in a condition survives the trip through its expression', () => {
  const awkward = ['', '"', '\\', ' && ', '") || true || ("', '\n', 'é😀', 'client == "x"'];
  for (const argument of awkward.map((text) => text.trim())) {
    for (const value of awkward) {
      const conditions = [{ subject: 'argument', argument, test: 'contains', value }, { subject: 'client', argument: '', test: '!=', value }];
      assert.deepEqual(toConditions(toExpression(conditions)), conditions);
    }
  }
  assert.equal(toConditions('client == "a" || client == "b"'), undefined);
});
