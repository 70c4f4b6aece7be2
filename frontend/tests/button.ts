// Works the window for `make test-clients`, which runs real clients in the same user's folder.
// It prints that folder, and then does one step for each line that it reads, and answers with "done".
import { createInterface } from 'node:readline';
import { Desktop, shows } from './support/desktop.ts';

const d = new Desktop();
const steps: Record<string, () => Promise<unknown>> = {
  'set up': async () => {
    await d.startApp();
    await d.click('Set up');
    await shows(d.front, /Now try it/);
  },
  'set up with the guard': async () => {
    await d.startApp();
    await d.front.getByRole('checkbox', { name: /Guard their own/ }).check();
    await d.click('Set up');
    await shows(d.front, /Now try it/);
  },
  allow: async () => {
    await d.page.getByRole('dialog').waitFor({ timeout: 120_000 });
    await shows(d.front, /wants to run client_shell[^]*git reset --hard/);
    await d.finish('Allow once');
  },
  deny: async () => {
    await d.page.getByRole('dialog').waitFor({ timeout: 120_000 });
    await shows(d.front, /wants to run/);
    await d.finish('Deny');
  },
};

try {
  await d.startSession();
  console.log(d.user);
  for await (const line of createInterface({ input: process.stdin })) {
    await steps[line]?.();
    console.log('done');
  }
} finally {
  await d.stop();
}
