// Runs the app as the page's tests need it: Wails' dev build, which also serves the page and its bindings on
// loopback, with a display, a session bus, a keychain and a user's folder of its own.
import assert from 'node:assert/strict';
import { execFileSync, spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { after, before } from 'node:test';
import { chromium, type Browser, type Locator, type Page } from 'playwright-core';
import { Client } from './client.ts';

const repository = path.resolve(import.meta.dirname, '../../..');
/** What `make test-window` builds. */
export const program = (name: string) => path.join(repository, 'build/bin/test', name);
export const npmServer = (name: string) => ({
  command: 'node',
  args: [path.join(repository, 'build/cache/npm/node_modules/@modelcontextprotocol', `server-${name}/dist/index.js`)],
});

/** It only decides when a broken test gives up. */
const patienceMs = Number(process.env.PATIENCE_MS ?? 40_000);

/** Waits until `check` stops throwing. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  for (const deadline = Date.now() + patienceMs; ; await new Promise((resume) => setTimeout(resume, 25))) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** How the fixture's `whoami` gives a value that the gateway would otherwise hide. */
export const inSpacedHex = (text: string) =>
  Buffer.from(text)
    .toString('hex')
    .replace(/..(?!$)/g, '$& ');

export const shows = (where: Locator, text: RegExp) =>
  eventually(async () => assert.match(await where.innerText(), text));

/** A cure that has a button must not also send the person to the command line. */
export async function offersButton(where: Locator, name: string) {
  await where.getByRole('button', { name, exact: true }).first().waitFor();
  assert.doesNotMatch(await where.innerText(), /toolfunnel [a-z]/);
}

export async function freePort(): Promise<number> {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as net.AddressInfo;
  await once(server.close(), 'close');
  return port;
}

function findBrowser(): string {
  const places = (process.env.PATH ?? '')
    .split(path.delimiter)
    .flatMap((dir) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => path.join(dir, name)));
  return places.find((place) => fs.existsSync(place)) ?? assert.fail('no chromium is on the PATH');
}

// The bus starts no service by itself, so nothing of the real desktop can answer on it.
const busConfig = (socket: string) =>
  `<busconfig><type>session</type><listen>unix:path=${socket}</listen><policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`;

export class Desktop {
  readonly user = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'window-')));
  readonly home = path.join(this.user, '.config/toolfunnel');
  readonly env: Record<string, string> = {
    HOME: this.user,
    PATH: `${this.user}/bin:${process.env.PATH}`,
    SHELL: '/bin/sh',
    LANG: 'C.UTF-8',
  };
  /** What the page has thrown, or its security policy has refused. */
  readonly faults: string[] = [];
  page!: Page;
  #app?: ChildProcess;
  #keychain?: ChildProcess;
  #browser?: Browser;
  #children: ChildProcess[] = [];

  /** Names are relative to the config home; ~/ is the user's folder. */
  path(name: string) {
    return name.startsWith('~/') ? path.join(this.user, name.slice(2)) : path.resolve(this.home, name);
  }

  write(name: string, content: unknown, mode = 0o600) {
    const file = this.path(name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(`${file}.new`, typeof content === 'string' ? content : JSON.stringify(content, null, 2), { mode });
    fs.renameSync(`${file}.new`, file);
    return file;
  }

  read(name: string) {
    return fs.existsSync(this.path(name)) ? fs.readFileSync(this.path(name), 'utf8') : '';
  }

  remove(name: string) {
    fs.rmSync(this.path(name));
  }

  json(name: string) {
    return JSON.parse(this.read(name));
  }

  cli(...args: string[]) {
    return execFileSync(program('toolfunnel'), args, {
      env: this.env,
      cwd: this.user,
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'pipe'],
    });
  }

  spawn(command: string, args: string[], options: SpawnOptions = {}) {
    const child = spawn(command, args, {
      env: this.env,
      cwd: this.user,
      stdio: ['pipe', 'pipe', 'ignore'],
      ...options,
    });
    this.#children.unshift(child);
    return child;
  }

  /** An AI client, on a gateway process of its own. */
  connect(name = 'test-client', command = program('toolfunnel'), args = ['--stdio'], cwd = this.user) {
    return Client.greet(this.spawn(command, args, { cwd }), name);
  }

  /** Drops a file on the window. EventsEmit would also reach the dev build's own window, which would open it too. */
  drop(file: string) {
    const event = JSON.stringify({ name: 'wails:file-drop', data: [0, 0, [file]] });
    return this.page.evaluate(`wails.EventsNotify(${JSON.stringify(event)})`);
  }

  /** Starts the display, the bus and the keychain. */
  async startSession() {
    const firstLine = async (child: ChildProcess) => String(await once(child.stdout ?? assert.fail(), 'data')).trim();
    this.env.DISPLAY = `:${await firstLine(this.spawn('Xvfb', ['-displayfd', '1', '-noreset', '-nolisten', 'tcp', '-screen', '0', '1280x800x24']))}`;
    const config = this.write('~/bus.conf', busConfig(this.path('~/bus')));
    this.env.DBUS_SESSION_BUS_ADDRESS = await firstLine(
      this.spawn('dbus-daemon', ['--nofork', '--print-address', '--config-file', config]),
    );
    this.#keychain = this.spawn('gnome-keyring-daemon', ['--foreground', '--unlock', '--components=secrets'], {
      env: { ...this.env, XDG_RUNTIME_DIR: this.user },
    });
    this.#keychain.stdin?.end('test');
    const collection = [
      '--session',
      '--print-reply',
      '--dest=org.freedesktop.secrets',
      '/org/freedesktop/secrets/collection/login',
      'org.freedesktop.DBus.Properties.Get',
    ];
    const locked = () =>
      execFileSync('dbus-send', [...collection, 'string:org.freedesktop.Secret.Collection', 'string:Locked'], {
        env: this.env,
        encoding: 'utf8',
        stdio: 'pipe',
      });
    await eventually(() => assert.match(locked(), /false/));
  }

  async stopKeychain() {
    if (this.#keychain?.kill()) await once(this.#keychain, 'exit');
  }

  /** Stands in for the user's browser, which follows a sign-in's redirects. */
  openLinksUnseen() {
    this.write('~/bin/xdg-open', '#!/bin/sh\nexec node -e "fetch(process.argv[1])" "$1"\n', 0o700);
  }

  async startApp() {
    const address = `127.0.0.1:${await freePort()}`;
    const env = {
      ...this.env,
      devserver: address,
      assetdir: path.join(repository, 'frontend/dist'),
      loglevel: 'Error',
    };
    this.#app = this.spawn(program('toolfunnel-desktop'), [], { env, stdio: 'ignore' });
    this.#browser = await chromium.launch({ executablePath: findBrowser(), args: ['--disable-gpu'] });
    this.page = await this.#browser.newPage({ viewport: { width: 1120, height: 740 }, locale: 'en-GB' });
    this.page.setDefaultTimeout(patienceMs);
    // The dev build's socket can get an event before its runtime has loaded, and is gone while the page reloads.
    const isSockets = (error: Error) => /\(reading '(EventsNotify|send)'\)\n.*\/wails\/ipc\.js/.test(error.stack ?? '');
    this.page.on('pageerror', (error) => isSockets(error) || this.faults.push(error.stack ?? error.message));
    this.page.on('console', (message) => message.type() === 'error' && this.faults.push(message.text()));
    this.page.on(
      'request',
      (request) => new URL(request.url()).host === address || this.faults.push(`a request for ${request.url()}`),
    );
    await eventually(() => fetch(`http://${address}`));
    await this.page.goto(`http://${address}`);
    await this.page.getByRole('navigation').waitFor();
  }

  async restartApp() {
    await this.#browser?.close();
    if (this.#app?.kill()) await once(this.#app, 'exit');
    await this.startApp();
  }

  async stop() {
    await this.#browser?.close();
    for (const child of this.#children) {
      if (child.kill()) await once(child, 'exit');
    }
    fs.rmSync(this.user, { recursive: true, force: true, maxRetries: 5 });
  }

  tab(name: string) {
    return this.page.getByRole('navigation').getByRole('button', { name }).click();
  }

  /** The topmost dialog. */
  get dialog(): Locator {
    return this.page.getByRole('dialog').last();
  }

  /** The topmost dialog, or else the page. */
  get front(): Locator {
    return this.page.locator('body:not(:has(dialog[open])), dialog[open]').last();
  }

  click(name: string | RegExp, within = this.front) {
    return within.getByRole('button', { name, exact: true }).first().click();
  }

  field(label: string) {
    return this.front.getByLabel(label, { exact: true });
  }

  /** Moves a switch, and waits until it shows that the change is made. */
  async set(name: string, on: boolean) {
    await this.front.getByRole('switch', { name, exact: true, checked: !on }).first().click();
    await this.front.getByRole('switch', { name, exact: true, checked: on }).first().waitFor();
  }

  /** The badge of a tab in the sidebar. */
  badge(tab: string) {
    return this.page.getByRole('navigation').getByRole('button', { name: tab }).getByRole('img');
  }

  /** Replaces the text of the code editor. */
  async typeScript(text: string) {
    await this.field('Script').press('Control+a');
    await this.page.keyboard.press('Backspace');
    await this.page.keyboard.insertText(text);
  }

  async openTool(id: string) {
    await this.tab('Tools');
    await this.field('Search tools').fill(id);
    const row = this.page.getByRole('list', { name: 'Tools' }).getByRole('listitem').first();
    await shows(row, new RegExp(`^${id}`, 'i'));
    if ((await row.getByRole('button').getAttribute('aria-current')) !== 'true') await row.getByRole('button').click();
  }

  async openUpstream(id: string) {
    await this.tab('Upstreams');
    await this.click(new RegExp(`^${id} `), this.page.getByRole('list', { name: 'Upstreams' }));
  }

  /** Clicks a button that closes its dialog. */
  async finish(name: string) {
    await this.click(name, this.dialog);
    await this.page.getByRole('dialog').first().waitFor({ state: 'detached' });
  }
}

/** Gives the tests of a file one app, on a home that `prepare` has filled. They run in order. */
export function useDesktop(prepare?: (desktop: Desktop) => unknown, { firstRun = false } = {}): Desktop {
  const desktop = new Desktop();
  before(async () => {
    await desktop.startSession();
    if (!firstRun) desktop.write('clients/offered.json', []);
    await prepare?.(desktop);
    await desktop.startApp();
  });
  after(async () => {
    await desktop.stop();
    assert.deepEqual(desktop.faults, []);
  });
  return desktop;
}
