<script lang="ts">
  import { untrack } from 'svelte';
  import { Editing } from '../lib/editing.svelte.ts';
  import { toast } from '../lib/feedback.svelte.ts';
  import { Upstreams, type desktop } from '../lib/go.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import Check from '../ui/Check.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import SaveProblems from '../ui/SaveProblems.svelte';
  import Segments from '../ui/Segments.svelte';
  import TextField from '../ui/TextField.svelte';
  import { hasOpenQuote, joinLine, splitLine } from './commandline.ts';
  import Pairs from './Pairs.svelte';

  const { opened, close }: { opened: desktop.UpstreamDraft; close: () => void } = $props();
  const withLine = (draft: desktop.UpstreamDraft) => ({ ...draft, command: draft.command && joinLine([draft.command, ...draft.args]) });
  const editing = new Editing(untrack(() => withLine(opened)), { id: /^id |the id /, command: /^command /, url: /^url /, env: /^env /, headers: /^headers / });
  const draft = $derived(editing.draft);
  const isNew = $derived(!opened.base);
  let useKeychain = $state(true);

  async function write(form: desktop.UpstreamDraft) {
    if (form.transport === 'stdio' && hasOpenQuote(form.command)) throw new Error('command has a quote that is not closed');
    const [command = '', ...args] = splitLine(form.command);
    await Upstreams.Save({ ...form, command, args }, useKeychain);
  }

  async function save() {
    if (!(await editing.save(write, isNew ? undefined : () => Upstreams.Draft(opened.id).then(withLine)))) return;
    place.upstream = draft.id.trim();
    toast(`Saved ${place.upstream}`);
    close();
  }
</script>

<Dialog title={isNew ? 'Add a server' : `Edit ${opened.id}`} width={620} dirty={editing.dirty} {close} submit={save}>
  <SaveProblems {editing} />
  <Segments label="Transport" bind:value={draft.transport} options={[['stdio', 'Local program'], ['http', 'Remote'], ['sse', 'Remote, older SSE']]} />
  <div class="pair">
    <TextField label="Id" mono placeholder="files" hint="Its tools’ names start with this." disabled={!isNew} error={editing.errorAt('id')} bind:value={draft.id} />
    <TextField label="Description" placeholder="A note for yourself" bind:value={draft.description} />
  </div>
  {#if draft.transport === 'stdio'}
    <TextField label="Command" mono rows={2} placeholder="npx -y @modelcontextprotocol/server-memory" hint="With its arguments. Put quotes around any that hold a space." error={editing.errorAt('command')} bind:value={draft.command} />
    <Pairs title="Environment" noun="variable" example="API_KEY" error={editing.errorAt('env')} bind:pairs={draft.env} />
  {:else}
    <TextField label="URL" mono placeholder="https://mcp.example.com/mcp" hint="If it asks you to sign in, you can once it is saved." error={editing.errorAt('url')} bind:value={draft.url} />
    <Pairs title="Headers" noun="header" example="Authorization" error={editing.errorAt('headers')} bind:pairs={draft.headers} />
  {/if}
  <Check label="Keep tokens and passwords in the system keychain" hint="The config file then only refers to them." bind:checked={useKeychain} />
  <details>
    <summary>More</summary>
    <div class="pair">
      {#if draft.transport === 'stdio'}
        <TextField label="Working folder" mono placeholder={isNew ? 'The client’s project' : 'The config home'} bind:value={draft.cwd} />
      {/if}
      <TextField label="Only for the project in" mono placeholder="Any folder" bind:value={draft.project} />
      <TextField label="Time limit of a call (s)" type="number" min="0" placeholder="120" bind:value={draft.timeout} />
      <TextField label="Stop when idle for (s)" type="number" min="0" placeholder="As in Settings" hint="0 means never." bind:value={draft.idleStop} />
    </div>
  </details>
  {#snippet buttons(cancel)}
    <button type="button" onclick={cancel}>Cancel</button>
    <button class="primary" disabled={editing.busy}>Save</button>
  {/snippet}
</Dialog>
