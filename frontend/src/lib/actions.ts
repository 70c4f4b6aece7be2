import { signIn } from '../upstreams/signin.ts';
import { unconfine } from '../upstreams/unconfine.ts';
import { confirm, failure, toast } from './feedback.svelte.ts';
import { App, Clients, History, Hooks, Settings, Tools, Upstreams } from './go.ts';
import { place, showTool, showUpstream } from './navigation.svelte.ts';
import type { Problem } from './problem.ts';

async function resetFile(file: string) {
  const body = 'It becomes as in a new home, without the rules, switches or entries that it had.';
  if (!(await confirm(`Start ${file} afresh?`, body, 'Start afresh'))) return;
  const backup = await Settings.ResetFile(file);
  toast(`${file} is as in a new home`, backup ? [`The old one is ${backup}`] : []);
}

export async function clearHistory() {
  if (!(await confirm('Clear the history?', 'Every recorded call is dropped, and cannot be recovered.', 'Clear')))
    return;
  await History.Clear();
  toast('The history is empty');
}

export async function useSecretStore(kind: 'keychain' | 'file') {
  const [store, about] =
    kind === 'keychain'
      ? ['the system keychain', 'The encrypted file is then deleted.']
      : [
          'an encrypted file',
          'It is for a computer without a keychain. Its key is kept in a private file outside the config home.',
        ];
  if (!(await confirm(`Keep secrets and sign-ins in ${store}?`, about, 'Move them'))) return false;
  toast(`They are kept in ${store}`, await Settings.UseSecretStore(kind));
  return true;
}

export const pickServerFile = () => App.PickFile('Choose an .mcpb bundle or a server.json');

export async function upgrade(id: string, flag?: string, version?: string) {
  const file = flag === '--from' ? await pickServerFile() : undefined;
  if (file === '') return;
  showUpstream(id);
  place.wanted = { replaces: id, file, version: flag === '--to' ? version : undefined };
}

function open(dialog: typeof place.upstreamDialog, id = place.upstream) {
  showUpstream(id);
  place.upstreamDialog = dialog;
}

export async function editTool(id: string) {
  showTool(id);
  place.toolDraft = await Tools.Draft(id);
}

function addProfile(name: string) {
  place.tab = 'clients';
  place.newProfile = name;
}

async function changeClient(action: string, id: string, ...only: string[]) {
  const [result] = (await Clients.Change(action, { action, ids: [id], only, dryRun: false })).clients;
  if (result?.error) throw new Error(result.error);
  toast(`${result?.name} is updated`, result?.advice ? [result.advice] : []);
}

/** The button for each kind of cure in Go's internal/problem/action.go. It gets the command's arguments. */
const buttons: Record<string, [label: string, act: (...args: string[]) => unknown]> = {
  resume: ['Resume', () => App.SetPaused(false)],
  'config reset': ['Start afresh', resetFile],
  'history clear': ['Clear…', clearHistory],
  'secrets set': ['Set the secret', (name) => (place.secret = name)],
  'secrets collect': ['Store it', () => Settings.CollectTokens()],
  'secrets use file': ['Use a file', () => useSecretStore('file')],
  'upstreams search': ['Browse…', () => open('browse')],
  'upstreams enable': ['Switch it on', (id) => Upstreams.Enable(id, true)],
  'upstreams set': ['Edit', (id) => open('edit', id)],
  'upstreams set --sandbox=false': ['Run it without…', unconfine],
  'upstreams restart': ['Try again', Upstreams.Restart],
  'upstreams review': ['Review', showUpstream],
  'upstreams login': ['Sign in', signIn],
  'upstreams logout': ['Sign out', Upstreams.SignOut],
  'upstreams unexpose': ['Free its name', (id, tool) => Tools.SetAlias(id, tool, '')],
  'upstreams upgrade': ['Upgrade…', upgrade],
  'tools add --replace --id': ['Fix', editTool],
  'hooks enable': ['Switch it on', (id) => Hooks.Enable(id, true)],
  'hooks disable': ['Switch it off', (id) => Hooks.Enable(id, false)],
  'profiles set': ['Add the profile', addProfile],
  'clients repair': ['Repair', () => Clients.Change('repair', { action: 'repair', ids: [], dryRun: false })],
  'clients wrap': ['Put it in place', (id, _, name) => changeClient('wrap', id, name)],
  'clients unwrap': ['Unwrap it', (id, _, name) => changeClient('unwrap', id, name)],
  'clients guard': ['Put it back', (id) => changeClient('guard', id)],
};

/** A button that deals with a problem. */
export interface Remedy {
  label: string;
  act: () => unknown;
}

/** The button that stands for the command in a problem's cure, if it has one. */
export function remedyOf(problem?: Problem): Remedy | undefined {
  const [label, act] = buttons[problem?.action?.kind ?? ''] ?? [];
  if (!label || !act) return;
  return {
    label: problem?.code === 'bundle-gone' ? 'Install it again…' : label,
    act: () => Promise.resolve(act(...(problem?.action?.args ?? []))).catch(failure),
  };
}
