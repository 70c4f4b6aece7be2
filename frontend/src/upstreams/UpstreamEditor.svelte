<script lang="ts">
  import { untrack } from 'svelte';
  import { Editing } from '../lib/editing.svelte.ts';
  import { confirmEffects, toast } from '../lib/feedback.svelte.ts';
  import { Upstreams, type desktop } from '../lib/go.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import Check from '../ui/Check.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import SaveProblems from '../ui/SaveProblems.svelte';
  import Segments from '../ui/Segments.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';
  import Pairs from './Pairs.svelte';

  const { opened, close }: { opened: desktop.UpstreamDraft; close: () => void } = $props();
  const editing = new Editing(
    untrack(() => opened),
    {
      id: ['id'],
      command: ['command', 'args'],
      url: ['url'],
      env: ['env'],
      headers: ['headers'],
      cwd: ['cwd'],
      timeout: ['timeoutMs'],
      idleStop: ['idleStopSeconds'],
      maxConcurrent: ['maxConcurrent'],
      oauth: ['oauth', 'oauth.redirectUri', 'oauth.callbackPort'],
    },
  );
  const draft = $derived(editing.draft);
  const isNew = $derived(!opened.base);
  let useKeychain = $state(true);

  async function save() {
    async function write(form: desktop.UpstreamDraft) {
      const change = (dryRun: boolean) => Upstreams.Save(form, useKeychain, dryRun);
      const saved = await confirmEffects(`Save ${form.id.trim()}?`, 'Save it', change);
      if (saved) toast(`Saved ${form.id.trim()}`);
      return saved;
    }
    if (!(await editing.save(write, isNew ? undefined : () => Upstreams.Draft(opened.id)))) return;
    place.upstream = draft.id.trim();
    close();
  }
</script>

<Dialog
  title={isNew ? 'Add a server' : `Edit ${opened.id}`}
  width={620}
  dirty={editing.dirty}
  disabled={editing.busy}
  {close}
  submit={save}
>
  <SaveProblems {editing} />
  <Segments
    label="Transport"
    bind:value={draft.transport}
    options={[
      ['stdio', 'Local program'],
      ['http', 'Remote'],
      ['sse', 'Remote, older SSE'],
    ]}
  />
  <div class="pair">
    <TextField
      label="Id"
      mono
      placeholder="files"
      hint="Its tools’ names start with this."
      disabled={!isNew}
      error={editing.errorAt('id')}
      bind:value={draft.id}
    />
    <TextField label="Description" placeholder="A note for yourself" bind:value={draft.description} />
  </div>
  {#if draft.transport === 'stdio'}
    <TextField
      label="Command"
      mono
      rows={2}
      placeholder="npx -y @modelcontextprotocol/server-memory"
      hint="With its arguments. Put quotes around any that hold a space."
      error={editing.errorAt('command')}
      bind:value={draft.command}
    />
    <Pairs
      title="Environment"
      noun="variable"
      example="API_KEY"
      error={editing.errorAt('env')}
      bind:pairs={draft.env}
    />
  {:else}
    <TextField
      label="URL"
      mono
      placeholder="https://mcp.example.com/mcp"
      hint="If it asks you to sign in, you can once it is saved."
      error={editing.errorAt('url')}
      bind:value={draft.url}
    />
    <Pairs
      title="Headers"
      noun="header"
      example="Authorization"
      error={editing.errorAt('headers')}
      bind:pairs={draft.headers}
    />
  {/if}
  <Check
    label="Keep tokens and passwords in the secret store"
    hint="The config file then only refers to them."
    bind:checked={useKeychain}
  />
  <details open={(!!opened.cwd && opened.cwd !== '${PROJECT_DIR}') || !!opened.oauth || !!opened.caFile}>
    <summary>More</summary>
    <div class="pair">
      {#if draft.transport === 'stdio'}
        <TextField
          label="Working folder"
          mono
          placeholder={isNew ? 'The client’s project' : 'The config home'}
          error={editing.errorAt('cwd')}
          bind:value={draft.cwd}
        />
      {/if}
      <TextField label="Only for the project in" mono placeholder="Any folder" bind:value={draft.project} />
      <TextField
        label="Time limit of a call (s)"
        type="number"
        min="0"
        placeholder="120"
        error={editing.errorAt('timeout')}
        bind:value={draft.timeout}
      />
      <TextField
        label="Stop when idle for (s)"
        type="number"
        min="0"
        placeholder="As in Settings"
        hint="0 means never."
        error={editing.errorAt('idleStop')}
        bind:value={draft.idleStop}
      />
      <TextField
        label="Calls at once"
        type="number"
        min="0"
        placeholder="No limit"
        hint="Further calls wait their turn."
        error={editing.errorAt('maxConcurrent')}
        bind:value={draft.maxConcurrent}
      />
      <SelectField
        label="Protocol"
        options={[
          ['', 'Find out'],
          ['legacy', 'Up to 2025-11-25'],
          ['modern', '2026-07-28'],
        ]}
        bind:value={() => draft.era ?? '', (era) => (draft.era = era)}
      />
      {#if draft.transport !== 'stdio'}
        <TextField label="Private CA" mono placeholder="A PEM file" bind:value={draft.caFile} />
      {/if}
    </div>
    <div class="stack connection">
      {#if draft.transport === 'stdio'}
        <Check
          label="Hide the rest of the environment"
          hint="It gets only the basics, such as PATH, and the variables above."
          bind:checked={() => !!draft.isolated, (on) => (draft.isolated = on)}
        />
      {:else}
        <TextField
          label="Sign-in settings"
          mono
          rows={2}
          placeholder={'{"clientId": "…"}'}
          hint="Most servers need none. A refused sign-in says which to give."
          error={editing.errorAt('oauth')}
          bind:value={() => draft.oauth ?? '', (text: string) => (draft.oauth = text)}
        />
      {/if}
    </div>
  </details>
</Dialog>

<style>
  .connection {
    margin-top: 12px;
  }
</style>
