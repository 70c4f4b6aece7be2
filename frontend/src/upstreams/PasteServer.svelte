<script lang="ts">
  import Servers from '../clients/Servers.svelte';
  import { Task, toast } from '../lib/feedback.svelte.ts';
  import { count } from '../lib/format.ts';
  import { Registry, Upstreams, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import { attempt, textOf } from '../lib/problem.ts';
  import Dialog from '../ui/Dialog.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import TextField from '../ui/TextField.svelte';

  const { install, close }: { install: (wanted: desktop.Wanted) => void; close: () => void } = $props();
  let snippet = $state('');
  let name = $state('');
  const adding = new Task();
  const plan = live([], () => attempt(snippet.trim() ? Upstreams.Paste(snippet, name, true) : Promise.resolve([])));
  const error = $derived(textOf(plan.value?.problem));
  const aboutName = $derived(plan.value?.problem?.field === 'id');
  const fresh = $derived(plan.value?.answer?.filter((server) => server.outcome === 'added') ?? []);

  // A server.json has questions of its own, which another dialog asks.
  $effect(() => {
    const text = snippet;
    void Registry.IsOffer(text).then((isOffer) => isOffer && text === snippet && install({ text }));
  });

  async function add() {
    const servers = await Upstreams.Paste(snippet, name, false);
    const added = servers.filter((server) => server.outcome === 'added');
    if (added.length < fresh.length) throw new Error(servers.map((server) => server.reason ?? '').join('\n'));
    place.upstream = added[0]?.id ?? '';
    toast(`Added ${count(added.length, 'server')}`);
    close();
  }

  const example =
    '{\n  "mcpServers": {\n    "memory": { "command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"] }\n  }\n}';
</script>

<Dialog
  title="Add from a snippet"
  width={660}
  dirty={snippet !== ''}
  action={`Add ${fresh.length > 1 ? count(fresh.length, 'server') : 'server'}`}
  disabled={adding.busy || fresh.length === 0}
  {close}
  submit={() => adding.run(add)}
>
  <TextField
    label="Snippet"
    mono
    rows={9}
    placeholder={example}
    hint="As a README gives it for any client: a snippet, an “mcp add” command, an install link or a server.json. Tokens go to the secret store."
    error={aboutName ? '' : error}
    bind:value={snippet}
  />
  <TextField label="Id" mono placeholder="As in the snippet" error={aboutName ? error : ''} bind:value={name} />
  <Servers servers={plan.value?.answer ?? []} />
  <ProblemNotice problem={adding.problem} />
</Dialog>
