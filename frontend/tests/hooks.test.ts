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
  await shows(d.field('Matching tools'), /2 of \d+ tools:\s+Echo\s+Hash/);
  await d.click('Add a condition');
  await d.click('Save');
  await shows(d.front.getByRole('alert'), /Name the argument/);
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
  for (const args of [{ force: true, count: 3 }, { force: false, count: 4 }, {}])
    assert.doesNotMatch(await client.run('echo', args), /^ERROR/);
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
  await d.field('Expression').fill('tool_input.amount > 1,000');
  await shows(d.front.getByRole('alert'), /write .*1000/i);
  await d.field('Expression').fill('len(keys(tool_input)) > 1');
  await d.field('Then').selectOption('Ask me first');
  await d.finish('Save');
  assert.match(d.read(manifest), /len\(keys\(tool_input\)\) > 1/);
});

test('a condition that cannot be meant is refused, and a rule can be for one client', async () => {
  await d.click('New hook');
  await d.field('Name').fill('large');
  await d.click('Add a condition');
  await d.field('Subject 1').selectOption('Any argument');
  await d.click('Save');
  await shows(d.front.getByRole('alert'), /Give the text to look for/);
  assert.doesNotMatch(d.read(manifest), /large/);
  await d.field('Subject 1').selectOption('Argument');
  await d.field('Argument 1').fill('amount');
  await d.field('Test 1').selectOption('is more than');
  await d.field('Value 1').fill('a lot');
  await shows(d.front.getByRole('alert'), /Give a number/);
  await d.field('Value 1').fill('1,000');
  await d.field('For').selectOption('codex');
  await d.finish('Save');
  assert.match(d.read(manifest), /"client": ?"codex"[^]*> 1000"/);
  d.cli('hooks', 'remove', 'large');
});

test('a script hook is written and obeyed, and a dry run shows each verdict', async () => {
  await d.click('New hook');
  await d.click('Script or command');
  await d.field('Name').fill('private');
  await shows(d.field('Script'), /json\.load/);
  await d.field('Script file').fill('scripts/private.sh');
  await shows(d.field('Script'), /grep/);
  await d.finish('Save');
  assert.match(await (await d.connect()).run('echo', { path: '.env' }), /^ERROR.*That file is private/);

  await d.click('Dry run');
  await d.field('Tool').fill('echo');
  await d.field('Arguments').fill('{"a": 1, "b": 2}');
  await d.click('Run the hooks');
  await shows(d.front, /You would be asked first[^]*private\s+allow[^]*no-force[^]*ask/);
  await d.field('Arguments').fill('{"a": ');
  await d.field('Verdicts').waitFor({ state: 'detached' });
  await d.click('Run the hooks');
  await shows(d.front.getByRole('alert'), /^The arguments are not a JSON object/);
  await d.finish('Close');
});

test('a new hook proposes a free file, and loads one that exists', async () => {
  d.write('hooks/scripts/guard.py', '# my own\n');
  await d.click('New hook');
  await d.click('Script or command');
  await eventually(async () => assert.equal(await d.field('Script file').inputValue(), 'scripts/guard-2.py'));
  await d.field('Name').fill('own');
  await d.field('Script file').fill('scripts/guard.py');
  await shows(d.field('Script'), /# my own/);
  await d.finish('Save');
  assert.equal(d.read('hooks/scripts/guard.py'), '# my own\n');
  d.cli('hooks', 'remove', 'own');
});

test('a starter whose file gets an ending that it has no script for is not saved empty', async () => {
  await d.click('New hook');
  await d.click('Script or command');
  await d.click('Redact');
  await shows(d.field('Script'), /updatedToolOutput/);
  await d.field('Name').fill('hollow');
  await d.field('Script file').fill('scripts/hollow.sh');
  await shows(d.field('Script'), /^\s*$/);
  await d.click('Save');
  await shows(d.front.getByRole('alert'), /script is empty/);
  await d.click('Cancel');
  await d.finish('Discard');
  assert.doesNotMatch(d.read(manifest), /hollow/);
});

test('each starter works as it stands, and a dry run tries a sample result and a client', async () => {
  const client = await d.connect();
  for (const ending of ['py', 'js']) {
    for (const [starter, sign] of [
      ['Redact', /updatedToolOutput/],
      ['Log', /calls\.log/],
    ] as const) {
      await d.click('New hook');
      await d.click('Script or command');
      await d.click(starter);
      await shows(d.field('Script'), sign);
      await d.field('Name').fill(starter + ending);
      await d.field('Script file').fill(`scripts/${starter}.${ending}`);
      await shows(d.field('Script'), ending === 'js' ? /require|console/ : /json\./);
      await d.finish('Save');
    }
    assert.match(await client.run('echo', { to: 'ann@example.com' }), /to\\?": ?\\?"\[email\]/);
    assert.match(d.read('calls.log'), /PostToolUse Echo\n$/);
    if (ending === 'py') for (const id of ['Redactpy', 'Logpy']) d.cli('hooks', 'remove', `post-tool-use/${id}`);
    d.write('calls.log', '');
  }

  d.cli('hooks', 'add', 'not-them', '--when', 'client == "intruder"', '--deny');
  await d.click('Dry run');
  await d.field('Tool').fill('uuid');
  await d.field('Sample result').fill('Write to ann@example.com now');
  await d.click('Run the hooks');
  await shows(d.field('The model would get'), /Write to \[email\] now/);
  await d.field('Client').fill('intruder');
  await d.click('Run the hooks');
  await shows(d.front, /would be denied/);
  await d.finish('Close');
  for (const id of ['post-tool-use/Redactjs', 'post-tool-use/Logjs', 'not-them']) d.cli('hooks', 'remove', id);
});

test('a rule on a folder holds however the path is spelled, and advice shows as it is typed', async () => {
  const client = await d.connect();
  await d.click('New hook');
  await d.field('Name').fill('folder');
  await d.field('Tools').fill('ECHO');
  await shows(d.front, /"ECHO" matches no tool[^]*Echo/);
  await d.field('Tools').fill('Ec*');
  await shows(d.field('Matching tools'), /1 of \d+ tools:\s+Echo/);
  await d.field('Tools').fill('Echo');
  await d.click('Add a condition');
  await d.field('Subject 1').selectOption('A path in the call');
  await d.field('Value 1').fill(d.path('~/back\\tab'));
  await d.finish('Save');
  assert.match(await client.run('echo', { to: [`${d.user}/x/../back\\tab/a`] }), /^ERROR.*folder/);
  assert.doesNotMatch(await client.run('echo', { to: d.path('~/back\\table/a') }), /^ERROR/);

  await d.click('Edit pre-tool-use/folder');
  await d.field('Test 1').selectOption('is outside');
  await d.field('Value 1').fill('');
  await d.finish('Save');
  assert.match(await client.run('echo', { to: '/etc/hosts' }), /^ERROR.*folder/);
  assert.doesNotMatch(await client.run('echo', { to: d.path('~/notes') }), /^ERROR/);

  await d.click('Edit pre-tool-use/folder');
  await d.field('Subject 1').selectOption('Calls in a minute of');
  await d.field('Argument 1').fill('uuid');
  await d.field('Value 1').fill('1');
  await d.finish('Save');
  assert.doesNotMatch(await client.run('echo'), /^ERROR/);
  await client.run('uuid');
  assert.match(await client.run('echo'), /^ERROR.*folder/);
  d.cli('hooks', 'remove', 'folder');
});

test('a ready-made rule that this home lacks is one switch', async () => {
  await d.front.getByRole('switch', { name: 'redact-secrets', exact: true }).click();
  await shows(d.field('post-tool-use/redact-secrets'), /Redacts/);
  await d.click('Edit post-tool-use/redact-secrets');
  assert.equal(await d.field('Then').inputValue(), 'redact');
  await d.finish('Save');
  d.cli('hooks', 'remove', 'redact-secrets');
});

test('a rule that would deny everything needs a second yes', async () => {
  await d.click('New hook');
  await d.field('Name').fill('oops');
  await d.field('Name').press('Enter');
  await shows(d.front, /Deny every call\?/);
  await d.page.keyboard.press('Enter');
  await d.click('Cancel');
  await d.click('Cancel');
  await d.finish('Discard');
  assert.doesNotMatch(d.read(manifest), /oops/);
});

test('a rule with values of the wrong type opens whole, and saving cures it', async () => {
  const rule = {
    id: 'typo',
    event: 'PreToolUse',
    type: 'rule',
    matcher: 'Hash',
    decision: 'ask',
    except: 'x',
    timeout: '30',
    enabled: true,
  };
  const before = d.read(manifest);
  d.write(manifest, { hooks: [rule] });
  await d.click('Fix');
  assert.equal(await d.field('Then').inputValue(), 'ask');
  await d.finish('Save');
  assert.deepEqual(d.json(manifest).hooks, [{ ...rule, except: ['x'], timeout: 30 }]);
  d.write(manifest, before);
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
  for (const [content, complaint] of [
    [undefined, /settings\.json/],
    ['{ "oops', /settings\.json.*line 1/],
  ] as const) {
    if (content) d.write('~/.claude/settings.json', content);
    await d.click('Import…');
    await shows(d.front.getByRole('alert'), complaint);
    assert.doesNotMatch(await d.front.innerText(), /open \/|no such file|hujson/);
    await d.finish('Cancel');
  }
  d.write('~/.claude/settings.json', {
    hooks: { PreToolUse: [hook('mcp__github__.*', 'echo checked'), hook('Bash', 'echo shell')] },
  });
  await d.click('Import…');
  await shows(d.front, /echo checked[^]*New[^]*echo shell[^]*Left out/);
  await d.finish('Import 1 hook');
  await shows(d.field('What follows'), /matches no tool/);
  await d.click('Dismiss');
  await shows(d.field('pre-tool-use/github'), /echo checked/);
  await d.click('Edit pre-tool-use/github');
  await d.field('Name').fill('github-check');
  await d.finish('Save');
  await d.click('Dismiss');
  d.write('~/.claude/settings.json', {
    disableAllHooks: true,
    hooks: { PreToolUse: [hook('mcp__github__.*', 'echo checked'), hook('mcp__.*', 'sh audit.sh')] },
  });
  await d.click('Import…');
  await shows(d.front, /audit[^]*switched off[^]*Import 1 hook/);
  await d.finish('Cancel');
  assert.match(d.read(manifest), /pre-tool-use\/github-check/);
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
      const conditions = [
        { subject: 'argument', argument, test: 'contains', value },
        { subject: 'client', argument: '', test: '!=', value },
        { subject: 'path', argument: '', test: 'outside', value },
        { subject: 'untrusted', argument: '', test: '', value: '' },
      ];
      assert.deepEqual(toConditions(toExpression(conditions)), conditions);
    }
  }
  assert.equal(toConditions('client == "a" || client == "b"'), undefined);
});
