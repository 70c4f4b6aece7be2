<script module lang="ts">
  export interface Intent {
    title: string;
    action: 'connect' | 'disconnect' | 'repair' | 'import';
    /** None means all. */
    ids: string[];
    profile?: string;
  }
</script>

<script lang="ts">
  import { untrack } from 'svelte';
  import { messageOf, Task } from '../lib/feedback.svelte.ts';
  import { App, Clients, type clients } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import Check from '../ui/Check.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import Results from './Results.svelte';
  import Servers from './Servers.svelte';

  /** Shows what would change in clients' files, and then changes it. */
  const { intent, close }: { intent: Intent; close: () => void } = $props();
  let profile = $state(untrack(() => intent.profile ?? ''));
  let move = $state(true);
  let askDestructive = $state(true);
  let done = $state.raw<clients.Report>();
  const applying = new Task();
  const profiles = live([], Clients.Profiles);
  const status = live([], App.Status);

  const moves = $derived(intent.action === 'import' && move);
  const change = $derived({ action: moves ? 'move' : intent.action, ids: intent.ids, profile: intent.action === 'connect' ? profile : undefined });
  const plan = live([], () => Clients.Change(change, true).catch(messageOf));
  const report = $derived(done ?? (typeof plan.value === 'string' ? undefined : plan.value));
  const changesSomething = $derived(report?.clients.some((client) => client.changes?.length) || report?.servers.some((server) => server.outcome === 'added'));
  const verbs = { connect: 'Connect', disconnect: 'Disconnect', repair: 'Repair', import: 'Import' };

  async function apply() {
    if (moves && askDestructive && !status.value?.askDestructive) await App.SetAskDestructive(true);
    done = await Clients.Change(change, false);
    await Clients.MarkOffered();
  }
</script>

<Dialog title={intent.title} width={680} {close} submit={() => (done ? close() : applying.run(apply))}>
  {#if !done}
    {#if intent.action === 'connect' && (profiles.value?.length || profile)}
      <SelectField label="Profile" options={[['', 'Everything'], ...(profiles.value ?? []).map(({ name }): [string, string] => [name, name])]} bind:value={profile} />
    {:else if intent.action === 'import'}
      <Check label="Move them behind ToolFunnel" hint="Each leaves the client once it answers here, and returns if you disconnect." bind:checked={move} />
      {#if move && status.value && !status.value.askDestructive}
        <Check label="Ask before destructive tools" hint="Moved tools no longer meet the client’s own prompts, so ToolFunnel asks instead." bind:checked={askDestructive} />
      {/if}
    {:else if intent.action === 'disconnect'}
      <p class="muted">Servers that were moved behind ToolFunnel go back. Your config home stays as it is.</p>
    {/if}
  {/if}
  <Notice text={applying.error || (typeof plan.value === 'string' ? plan.value : '')} />
  {#if report}
    <Servers servers={report.servers} done={!!done} />
    <Results results={report.clients} done={!!done} />
    {#if !changesSomething}<p class="muted">There is nothing to change.</p>{/if}
  {/if}
  {#snippet buttons(cancel)}
    {#if done}
      <button class="primary">Done</button>
    {:else}
      <span class="grow muted small">{applying.busy ? 'Working…' : 'Each file is backed up first.'}</span>
      <button type="button" onclick={cancel}>Cancel</button>
      <button class={intent.action === 'disconnect' ? 'danger' : 'primary'} disabled={applying.busy || !changesSomething}>{verbs[intent.action]}</button>
    {/if}
  {/snippet}
</Dialog>
