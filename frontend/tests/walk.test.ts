import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, program, shows, useDesktop } from './support/desktop.ts';

const tabs = ['Tools', 'Upstreams', 'Hooks', 'Clients', 'Logs', 'Auth', 'Settings'];
const d = useDesktop((d) => {
  d.write('~/.cursor/mcp.json', { mcpServers: {} });
  d.cli('upstreams', 'add', 'box', '--', program('fixture'));
  d.cli('upstreams', 'add', 'slow', '--no-test', '--', program('fixture'), '-wait-for', d.path('~/never'));
  d.cli('profiles', 'set', 'a-profile-with-a-name-that-is-as-long-as-any-name-is-allowed-to', '--upstreams', 'box');
  d.cli('tools', 'hot', 'box_echo', 'tf_mcp_add', 'tf_hook_add', 'tf_tool_add');
  d.cli('logs', 'on');
});

async function visit(tab: string) {
  await d.page.keyboard.press(`Control+${tabs.indexOf(tab) + 1}`);
  await d.page.getByRole('heading', { name: tab, level: 1 }).waitFor();
}

const focused = () =>
  d.page.evaluate(() => document.activeElement?.ariaLabel ?? (document.activeElement as HTMLElement).innerText);

async function tabTo(name: string) {
  for (let presses = 0; (await focused()) !== name; presses++) {
    assert.ok(presses < 200, `Tab never reaches ${name}`);
    await d.page.keyboard.press('Tab');
  }
}

test('the keyboard alone opens and closes a dialog on each tab, and the focus comes back', async () => {
  const openers = {
    Tools: 'New tool',
    Upstreams: 'Add server',
    Hooks: 'Dry run',
    Clients: 'New profile',
    Auth: 'New token',
    Settings: 'New secret',
  };
  for (const [tab, opener] of Object.entries(openers)) {
    await visit(tab);
    await tabTo(opener);
    await d.page.keyboard.press('Enter');
    await d.page.getByRole('dialog').waitFor();
    await d.page.keyboard.press('Escape');
    await d.page.getByRole('dialog').waitFor({ state: 'detached' });
    assert.equal(await focused(), opener);
  }
});

test('the keyboard alone finds a tool, runs it and switches it off', async () => {
  await visit('Tools');
  await d.page.keyboard.press('Control+f');
  await d.page.keyboard.type('uuid');
  await shows(d.page.getByRole('list', { name: 'Tools' }), /^UUID/);
  await d.page.keyboard.press('ArrowDown');
  await tabTo('Run');
  await d.page.keyboard.press('Enter');
  await shows(d.field('Result'), /Done/);
  assert.equal(await focused(), 'Run');
  await tabTo('Enabled');
  await d.page.keyboard.press('Space');
  await eventually(() => assert.equal(d.json('tools/tools.state.json').uuid.enabled, false));
});

test('the keyboard alone finds that call in the audit log', async () => {
  d.cli('tools', 'run', 'hash', 'text=a');
  await visit('Logs');
  await tabTo('Audit log');
  await d.page.keyboard.press('Enter');
  await shows(d.front, /hash[^]*uuid/i);
  await d.page.keyboard.press('Control+f');
  await d.page.keyboard.type('uuid');
  await shows(d.front, /^(?![^]*hash)[^]*uuid/i);
});

test('a double click moves a switch once, and never confirms what it has opened', async () => {
  await visit('Hooks');
  await d.front.getByRole('switch', { name: 'Enable pre-tool-use/read-only' }).dblclick({ delay: 150 });
  await d.front.getByRole('button', { name: 'Remove pre-tool-use/read-only' }).dblclick({ delay: 150 });
  await d.finish('Cancel');
  assert.match(d.cli('hooks', 'list'), /read-only\s+on/);
});

test('nothing that must be read is cut off', async () => {
  const isWhole = (element: Element) => element.scrollWidth <= element.clientWidth + 1;
  const showsItsChoice = (select: HTMLSelectElement) => {
    const pen = document.createElement('canvas').getContext('2d') as CanvasRenderingContext2D;
    const style = getComputedStyle(select);
    pen.font = style.font;
    const room = select.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
    return pen.measureText(select.selectedOptions[0]?.text ?? '').width <= room + 1;
  };
  await d.page.setViewportSize({ width: 980, height: 600 });
  await visit('Tools');
  assert.ok(await d.page.getByText('Sent each turn').evaluate(isWhole));
  await visit('Clients');
  assert.ok(await d.field('Profiles').evaluate(isWhole));
  await visit('Hooks');
  await d.click('New hook');
  await d.click('Add a condition');
  await d.field('Value 1').fill('/home/someone/projects/private/');
  assert.ok(await d.field('Value 1').evaluate(isWhole));
  await d.field('Subject 1').selectOption('Tool is not read-only');
  assert.ok(await d.field('Subject 1').evaluate(showsItsChoice));
  await d.click('Cancel');
  await d.finish('Discard');
});

test('each broken file is named on every tab, and no tab says that there is nothing', async () => {
  const files = [
    'mcp/expose.json',
    'tools/tools.register.json',
    'tools/tools.state.json',
    'toolfunnel.json',
    'logs/log.config.json',
  ];
  const whole = files.map((file) => d.read(file));
  for (const broken of [files.slice(0, 2), files.slice(2)]) {
    for (const file of broken) d.write(file, '{ "oops');
    await d.restartApp();
    for (const tab of tabs) {
      await visit(tab);
      for (const file of broken) await shows(d.page.locator('.banners'), new RegExp(file));
      await d.page.waitForTimeout(200);
      assert.doesNotMatch(
        await d.front.innerText(),
        /No servers yet|No tool matches|None yet|Removed built-ins|The audit log is off/,
        tab,
      );
    }
    for (const [i, file] of files.entries()) d.write(file, whole[i]);
    await d.page.locator('.banners').waitFor({ state: 'detached' });
  }
});
