import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, program, shows, useDesktop } from './support/desktop.ts';

const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
const d = useDesktop((d) => {
  const properties = {
    id: { type: 'integer' },
    loud: { type: 'boolean' },
    tags: { type: 'array' },
    note: { type: 'string' },
  };
  const tools = d.write('~/tools.json', [
    {
      name: 'echo',
      description: `Give back the arguments. ${markup}`,
      inputSchema: { type: 'object', properties, required: ['id'] },
    },
    ...Array.from({ length: 100 }, (_, i) => ({
      name: `zebra${i}`,
      description: 'Count the stripes of an animal.',
      inputSchema: { type: 'object' },
    })),
  ]);
  d.write('mcp/expose.json', { upstreams: [{ id: 'zoo', command: program('fixture'), args: ['-tools', tools] }] });
});
const rows = () => d.page.getByRole('list', { name: 'Tools' }).getByRole('listitem');
const entry = (id: string) => d.json('tools/tools.register.json').tools.find((tool: { id: string }) => tool.id === id);

test('lists an upstream that nobody has started, and estimates what a model is spared', async () => {
  await shows(d.front, /118 tools/);
  await shows(d.field('Details'), /sends every schema\s+8\d% less to read[^]*Tokens are an estimate/);
  await eventually(async () => {
    await rows().last().scrollIntoViewIfNeeded();
    assert.equal(await rows().count(), 118);
  });
});

test('shows a stranger’s description as text, under a policy that runs no other script', async () => {
  await d.openTool('zoo_echo');
  await d.field('Details').getByText(markup).waitFor();
  assert.equal(await d.page.locator('main img, main b').count(), 0);
  await d.page.evaluate(() =>
    document.body.append(Object.assign(document.createElement('script'), { text: 'document.title = "ran"' })),
  );
  await eventually(() => assert.match(d.faults.pop() ?? '', /Content Security Policy/));
  assert.equal(await d.page.title(), 'ToolFunnel');
});

test('tries a tool from a form, with select, through the gate', async () => {
  await d.field('id').fill('seven');
  await d.click('Run');
  await shows(d.front.getByRole('alert'), /Type a number/);
  await d.field('id').fill('12345678901234567890');
  await d.field('loud (optional)').selectOption('true');
  await d.field('tags (optional)').fill('["a", "b"]');
  await d.click('Run');
  await shows(d.field('Result'), /Done[^]*"id": 12345678901234567890,\s+"loud": true/);
  await d.field('Select').fill('tags.1');
  await d.click('Run');
  await shows(d.field('Result').locator('pre'), /^"?b"?$/);

  d.cli('hooks', 'add', 'no-echo', '--matcher', 'zoo_echo', '--deny', '--reason', 'Too noisy.');
  await shows(d.field('Guarded by'), /no-echo[^]*Will deny/);
  await d.click('Run');
  await shows(d.field('Result'), /Denied[^]*Too noisy/);
  d.cli('hooks', 'remove', 'no-echo');
});

test('the dials and the alias reach a running client', async () => {
  const client = await d.connect();
  await d.set('Hot', true);
  assert.ok((await client.tools()).includes('zoo_echo'));
  await d.set('Enabled', false);
  assert.match(await client.run('zoo_echo'), /^ERROR.*disabled/);
  await d.set('Enabled', true);

  d.cli('hooks', 'enable', 'read-only');
  await d.set('Read-only', true);
  assert.equal(await client.run('zoo_echo', { id: 1 }), '{"id":1}');
  await d.set('Read-only', false);
  assert.match(await client.run('zoo_echo'), /^ERROR.*read-only/);
  d.cli('hooks', 'disable', 'read-only');

  await d.field('Alias').fill('no spaces');
  await d.click('Save alias');
  await shows(d.front.getByRole('alert'), /letters, digits/);
  await d.field('Alias').fill('say');
  await d.click('Save alias');
  await d.page.getByRole('heading', { name: 'say', exact: true }).waitFor();
  assert.equal(await client.run('say', { id: 1 }), '{"id":1}');

  await d.set('Hidden', true);
  await d.field('Search tools').fill('');
  await shows(d.front, /117 tools/);
});

test('changes in bulk all that a ranked search finds, beyond the first page', async () => {
  await d.field('Search tools').fill('counting animals stripes');
  await d.field('Source').selectOption('zoo');
  await shows(d.front, /\b100 tools/);
  await d.field('Select all').click();
  await shows(d.front, /100 selected/);
  await d.front.getByRole('button', { name: 'Change…' }).focus();
  for (const key of ['ArrowDown', 'd', 'ArrowDown']) await d.page.keyboard.press(key);
  assert.doesNotMatch(d.read('tools/tools.state.json'), /zebra/);
  await d.page.keyboard.press('Enter');
  await shows(d.front, /100 tools disabled/);
  const state = d.json('tools/tools.state.json');
  assert.deepEqual([state.zoo_zebra0.enabled, state.zoo_zebra99.enabled, state.say.enabled], [false, false, true]);
  await d.field('Source').selectOption('All sources');
});

test('a new script is described by its header, and runs', async () => {
  await d.click('New tool');
  await d.field('File name').fill('shout.sh');
  await d.typeScript('# Say it loudly.\n# @arg text string What to say\ntr a-z A-Z\n');
  await eventually(async () => assert.equal(await d.field('Summary').inputValue(), 'Say it loudly.'));
  await d.field('Id').fill('uuid');
  await d.click('Save');
  await shows(d.front.getByRole('alert'), /already exists/);
  assert.equal(await d.field('Id').getAttribute('aria-invalid'), 'true');
  await d.field('Id').fill('shout');
  await d.finish('Save');
  assert.deepEqual(entry('shout').inputSchema.required, ['text']);
  assert.match(await (await d.connect()).run('shout', { text: 'hello' }), /HELLO/);
});

test('a faulty header, a schema of no object and a script of no language are refused beside their fields', async () => {
  const refuses = async (field: string, why: RegExp) => {
    await d.click('Save');
    await shows(d.front.locator('.field', { has: d.page.getByText(field, { exact: true }) }).getByRole('alert'), why);
  };
  await d.click('New tool');
  await d.typeScript('# Twice.\n# @arg a\n# @arg a\n');
  await refuses('Script', /needs a name of its own/);
  await d.typeScript('import sys\n');
  await d.field('File name').fill('snake');
  await refuses('File name', /which language/);
  await d.field('File name').fill('snake.py');
  await d.front.getByText('Input schema').click();
  await d.field('JSON Schema of its arguments').click();
  await d.page.keyboard.insertText('{"type":"string"}');
  await refuses('JSON Schema of its arguments', /are an object/);
  await d.click('Cancel');
  await d.finish('Discard');
  assert.equal(entry('snake'), undefined);
});

test('the arguments follow an edit of the header', async () => {
  await d.click('Edit');
  await d.typeScript('# Say it loudly.\n# @arg words string What to say\ntr a-z A-Z\n');
  await d.finish('Save');
  await shows(d.front, /Its arguments follow the header: words/);
  await d.click('Dismiss');
  assert.match(await (await d.connect()).run('shout', { words: 'hello' }), /HELLO/);
});

test('an edit loses neither side when the files change underneath', async () => {
  d.write('tools/scripts/shout.sh', '# one\r\n');
  await d.click('Edit');
  await d.field('Summary').fill('Mine.');
  await d.typeScript('# mine\n');
  d.write('tools/scripts/shout.sh', '# theirs\r\n');
  d.write(
    'tools/tools.register.json',
    d.read('tools/tools.register.json').replace(/"category":\s*"scripts"/, '"category": "voice", "owner": "me"'),
  );
  await d.click('Save');
  await shows(d.front, /changed elsewhere[^]*# theirs/);
  assert.equal(d.read('tools/scripts/shout.sh'), '# theirs\r\n');

  await d.field('Summary').press('Escape');
  await shows(d.front, /Discard your changes/);
  await d.click('Cancel');
  await d.finish('Save');
  const { summary, category, owner } = entry('shout');
  assert.deepEqual(
    [summary, category, owner, d.read('tools/scripts/shout.sh')],
    ['Mine.', 'voice', 'me', '# mine\r\n'],
  );
});

test('reference mode runs nothing, and removal asks first', async () => {
  await d.set('Reference mode', true);
  assert.equal(entry('shout').mode, 'reference');
  await d.click('Remove shout');
  await d.finish('Cancel');
  assert.ok(entry('shout'));
  await d.click('Remove shout');
  await d.finish('Remove');
  await eventually(() => assert.equal(entry('shout'), undefined));
  assert.ok(d.read('tools/scripts/shout.sh'));
});

test('a dropped script becomes a tool, and a dropped program is refused', async () => {
  // The event is Wails' own, which its native drop handler sends.
  const drop = (file: string) =>
    d.page.evaluate(`runtime.EventsEmit('wails:file-drop', 0, 0, ${JSON.stringify([file])})`);
  await d.tab('Logs');
  await drop(d.write('~/program', 'ELF\0'));
  await shows(d.front.getByRole('alert'), /not UTF-8 text/);
  await drop(d.write('~/today.sh', '# Tell the day.\necho Friday\n'));
  await d.finish('Save');
  assert.match(d.cli('tools', 'run', 'today'), /Friday/);
});

test('hot is one dial, whichever tab or menu moves it', async () => {
  const client = await d.connect();
  const listed = async () => (await client.tools()).filter((name) => !name.startsWith('toolfunnel_'));
  d.cli('tools', 'enable', 'zoo_zebra0', 'zoo_zebra1');
  d.cli('upstreams', 'expose', 'zoo', 'zebra1');
  await d.openUpstream('zoo');
  await d.field('Hot: zoo_zebra0').click();
  await d.field('Hot: zoo_zebra0').and(d.page.locator(':checked')).waitFor();
  await d.openTool('zoo_zebra0');
  for (const [alias, name] of [
    ['stripes', 'stripes'],
    ['', 'zoo_zebra0'],
  ] as const) {
    await d.field('Alias').fill(alias);
    await d.click('Save alias');
    await d.page.getByRole('heading', { name, exact: true }).waitFor();
  }
  assert.deepEqual((await listed()).sort(), ['say', 'zoo_zebra0', 'zoo_zebra1']);

  d.cli('tools', 'unhide', 'say');
  await d.field('Search tools').fill('');
  await d.field('State').selectOption('Hot');
  await shows(d.front, /\b3 tools/);
  await d.field('Select all').click();
  await d.click('Change…');
  await d.front.getByRole('menuitem', { name: 'Make not hot' }).click();
  await shows(d.front, /The alias say goes/);
  await d.finish('Make not hot');
  await shows(d.front, /3 tools no longer hot/);
  assert.deepEqual(await listed(), []);
  await d.field('State').selectOption('Any state');
});

test('a program starts from a template that works, and a syntax error names its line', async () => {
  await d.click('New tool');
  await d.front.getByText('Program', { exact: true }).click();
  await d.field('File name').fill('measure.js');
  await eventually(async () => assert.equal(await d.field('Id').inputValue(), 'measure'));
  await d.finish('Save');
  assert.deepEqual(entry('measure').invoke, { type: 'code', path: 'scripts/measure.js' });
  assert.match(await (await d.connect()).run('measure', { text: 'two words' }), /"ok":true.*words\\":2/);
  await d.openTool('measure');
  await d.click('Edit');
  await d.typeScript('// Broken.\nreturn 1 1\n');
  await d.click('Save');
  await shows(d.front.getByRole('alert'), /SyntaxError[^]*line 2/);
  await d.click('Cancel');
  await d.finish('Discard');
});

test('a built-in that was removed can be restored', async () => {
  await d.openTool('tf_list');
  await d.front
    .getByLabel('Details')
    .getByRole('button', { name: /^Remove/ })
    .click();
  await d.finish('Remove');
  await eventually(() => assert.equal(entry('tf_list'), undefined));
  await d.click('Restore');
  await shows(d.front, /Restored tf_list/);
  assert.doesNotMatch(await (await d.connect()).run('tf_list', { kind: 'hooks' }), /^ERROR/);
});
