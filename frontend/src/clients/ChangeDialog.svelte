<script module lang="ts">
  export interface Intent {
    title: string;
    action: 'connect' | 'disconnect' | 'repair' | 'import';
    /** None means all. */
    ids: string[];
    profile?: string;
    /** The app is about to be uninstalled. */
    leaving?: boolean;
  }
</script>

<script lang="ts">
  import { untrack } from 'svelte';
  import { App, Clients, type clients } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import { attempt, textOf } from '../lib/problem.ts';
  import Check from '../ui/Check.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import Progress from '../ui/Progress.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import Results from './Results.svelte';
  import Servers from './Servers.svelte';

  /** Shows what would change in clients' files, and then changes it. */
  const { intent, close }: { intent: Intent; close: () => void } = $props();
  let profile = $state(untrack(() => intent.profile ?? ''));
  let move = $state(true);
  let askDestructive = $state(true);
  const applying = new Job<clients.Report>('clients');
  const done = $derived(applying.report);
  const profiles = live([], Clients.Profiles);
  const status = live([], App.Status);

  const moves = $derived(intent.action === 'import' && move);
  const change = $derived({ action: moves ? 'move' : intent.action, ids: intent.ids, profile: intent.action === 'connect' ? profile : undefined });
  const plan = live([], () => attempt(Clients.Change('clients plan', change, true)));
  const report = $derived(done ?? plan.value?.answer);
  const endsLogin = $derived(intent.leaving && status.value?.startAtLogin);
  const changesSomething = $derived(report?.clients.some((client) => client.changes?.length) || report?.servers.some((server) => server.outcome === 'added') || endsLogin);
  const verbs = { connect: 'Connect', disconnect: 'Disconnect', repair: 'Repair', import: 'Import' };

  async function apply(job: string) {
    if (moves && askDestructive && !status.value?.askDestructive) await App.SetAskDestructive(true);
    const report = await Clients.Change(job, change, false);
    if (intent.leaving) await App.SetStartAtLogin(false);
    await Clients.MarkOffered();
    return report;
  }
</script>

<Dialog title={intent.title} width={680} stop={applying.busy ? applying.stop : undefined} {close} submit={() => (done ? close() : applying.start(apply))}>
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
  <Notice text={applying.error || textOf(plan.value?.problem)} />
  {#if applying.busy}
    <Progress job={applying.name} />
  {:else if report}
    <Servers servers={report.servers} done={!!done} />
    <Results results={report.clients} done={!!done} />
    {#if endsLogin}<p>{done ? 'ToolFunnel no longer starts' : 'ToolFunnel will no longer start'} at login.</p>{/if}
    {#if !changesSomething}<p class="muted">There is nothing to change.</p>{/if}
  {/if}
  {#snippet buttons(cancel)}
    {#if done}
      <button class="primary">Done</button>
    {:else}
      <span class="grow muted small">{applying.busy ? 'Working…' : 'Each file is backed up first.'}</span>
      <button type="button" onclick={cancel}>{applying.busy ? 'Stop' : 'Cancel'}</button>
      <button class={intent.action === 'disconnect' ? 'danger' : 'primary'} disabled={applying.busy || !changesSomething}>{verbs[intent.action]}</button>
    {/if}
  {/snippet}
</Dialog>
