// Times the page with 2,000 tools and a 200 MB audit log, for `make bench`. It prints JSON.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { Desktop, program, shows } from './support/desktop.ts';
import { startRegistry } from './support/registry.ts';

const d = new Desktop();
const rounds = 7;
process.once('SIGINT', () => d.stop().finally(() => process.exit(1)));

function fillHome() {
  const verbs = ['read', 'write', 'search', 'create', 'delete', 'list', 'merge', 'export', 'compare', 'archive'];
  const nouns = ['file', 'issue', 'message', 'table', 'image', 'event', 'branch', 'invoice', 'contact', 'report'];
  const properties = Object.fromEntries(
    nouns
      .slice(0, 5)
      .map((noun) => [noun, { type: 'string', description: `The ${noun} to work on, by its name or its id.` }]),
  );
  const upstreams = Array.from({ length: 20 }, (_, n) => {
    const tools = verbs.flatMap((verb) =>
      nouns.map((noun) => ({
        name: `${verb}_${noun}`,
        description: `Use this to ${verb} one ${noun} of service ${n}.`,
        inputSchema: { type: 'object', properties },
      })),
    );
    return { id: `service${n}`, command: program('fixture'), args: ['-tools', d.write(`~/tools${n}.json`, tools)] };
  });
  d.write('mcp/expose.json', { upstreams });
  d.write('clients/offered.json', []);
  const records = Array.from({ length: 10_000 }, (_, i) => {
    const name = `service${i % 20}_${verbs[i % 10]}_${nouns[i % 7]}`;
    return `${JSON.stringify({ ts: new Date(Date.now() - 1000 * (10_000 - i)), type: 'tool', name, mode: 'gateway', ok: true, blocked: false, durationMs: i % 50, client: 'editor' })}\n`;
  }).join('');
  for (const log = d.write('logs/toolfunnel.log.jsonl', ''); fs.statSync(log).size < 200e6;)
    fs.appendFileSync(log, records);
}

/** Milliseconds from a click on a button, or from typing into the search field, until the frame after the page shows `expected`. */
function time(input: { click: string } | { type: string }, expected: string): Promise<number> {
  return d.page.evaluate(
    async ({ input, expected }) => {
      const main = document.querySelector('main') as HTMLElement;
      const shown = new Promise((resolve) => {
        const observer = new MutationObserver(
          () => new RegExp(expected).test(main.textContent) && resolve(observer.disconnect()),
        );
        observer.observe(main, { subtree: true, childList: true, characterData: true });
      });
      const began = performance.now();
      if ('click' in input)
        [...document.querySelectorAll('button')].find((button) => button.textContent.trim() === input.click)?.click();
      else
        Object.assign(main.querySelector('input[type=search]') as HTMLElement, { value: input.type }).dispatchEvent(
          new Event('input', { bubbles: true }),
        );
      await shown;
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      return performance.now() - began;
    },
    { input, expected },
  );
}

const steps: [title: string, input: Parameters<typeof time>[0], expected: string][] = [
  ['another tab opens (the slowest)', { click: 'Upstreams' }, 'service0_read_file'],
  ['another tab opens (the slowest)', { click: 'Hooks' }, 'protect-home'],
  ['another tab opens (the slowest)', { click: 'Clients' }, 'Profiles'],
  ['another tab opens (the slowest)', { click: 'Auth' }, 'Check a token'],
  ['another tab opens (the slowest)', { click: 'Settings' }, 'Identity'],
  ['another tab opens (the slowest)', { click: 'Logs' }, 'No calls yet'],
  ['the 200 MB audit log opens', { click: 'Audit log' }, 'service\\d+_'],
  ['a keystroke filters that log', { type: 'merge_branch' }, '^(?![^]*_read_)[^]*merge_branch'],
  ['the Tools tab opens on 2,000 tools', { click: 'Tools' }, '2,0\\d\\d tools'],
  ['a keystroke filters those tools', { type: 'merge invoice' }, 'service\\d+_merge_invoice'],
];

/** The log is counted in the background, which must not be among what is timed. */
async function countTotals() {
  await d.tab('Logs');
  await d.click('Audit log');
  await d.field('Filter the log').fill('');
  await shows(d.front, /Calls\s*1,\d{3},\d{3}/);
  await d.click('Live');
  await d.tab('Tools');
}

async function timeFirstRun(): Promise<number> {
  const first = new Desktop();
  try {
    await first.startSession();
    const servers = Array.from({ length: 10 }, (_, i) => [
      `s${i}`,
      { command: program('fixture'), args: i ? ['-name', `s${i}`] : ['-wait-for', first.path('~/never')] },
    ]);
    first.write('~/.cursor/mcp.json', { mcpServers: Object.fromEntries(servers) });
    await first.startApp();
    await first.click('Set up');
    const began = performance.now();
    await shows(first.front, /Now try it/);
    assert.equal(first.read('~/.cursor/mcp.json').match(/--wrap/g)?.length, 10);
    return performance.now() - began;
  } finally {
    await first.stop();
  }
}

async function timeBrowse(): Promise<number[]> {
  const registry = await startRegistry();
  const word = (n: number) => [...n.toString(15)].map((digit) => `${'bcdfghlmnprstvw'[parseInt(digit, 15)]}o`).join('');
  for (let i = 0; i < 30_000; i++) {
    const words = Array.from({ length: 12 }, (_, n) => word((i * (2 * n + 7)) % (50 * 2 ** n)));
    const description = `Search ${words.join(' ')}`;
    registry.publish({ name: `io.github.user${i}/${word(i)}-mcp`, version: '1.0.0', description });
  }
  d.cli('config', 'set', 'registryUrl', registry.url);
  await d.tab('Upstreams');
  await d.click('Browse…');
  await shows(d.front, /30,000 servers, as of/);
  const times = [];
  for (let i = 20_000; i < 20_000 + rounds; i++) {
    await d.page.waitForTimeout(200);
    times.push(await time({ type: `search ${word(i)}` }, `user${i}/[^]*The best 20 of 30,000`));
    await time({ type: '' }, 'Anyone can publish');
  }
  return times;
}

const median = (times: number[] = []) => times.sort((a, b) => a - b)[times.length >> 1] ?? NaN;

try {
  await d.startSession();
  fillHome();
  await d.startApp();
  await shows(d.front, /2,0\d\d tools/);
  const taken = steps.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    await countTotals();
    for (const [i, [, input, expected]] of steps.entries()) {
      await d.page.waitForTimeout(200);
      taken[i]?.push(await time(input, expected));
    }
  }
  const medians = new Map<string, number>();
  for (const [i, [title]] of steps.entries()) {
    medians.set(title, Math.max(median(taken[i]), medians.get(title) ?? 0));
  }
  const row = (title: string, ms: number, goal: number) => ({ title: `Window: ${title}`, seconds: ms / 1000, goal });
  const rows = [...medians].map(([title, ms]) => row(title, ms, 0.1));
  rows.push(row('a search that 30,000 servers of a registry match', median(await timeBrowse()), 0.05));
  rows.push(row('a first run wraps ten servers, of which one hangs', await timeFirstRun(), 15));
  console.log(JSON.stringify(rows));
} finally {
  await d.stop();
}
