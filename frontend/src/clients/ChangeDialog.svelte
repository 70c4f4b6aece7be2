<script module lang="ts">
  import type { clients } from '../lib/go.ts';

  export interface Intent {
    title: string;
    action: 'connect' | 'wrap' | 'unwrap' | 'guard' | 'unguard' | 'disconnect' | 'narrow' | 'import' | 'move';
    /** None means all. */
    ids: string[];
    /** The servers that it is about. None means all. */
    only?: string[];
    /** The one client that it is about, as it is now. */
    client?: clients.Status;
    /** The app is about to be uninstalled. */
    leaving?: boolean;
  }
</script>

<script lang="ts">
  import { untrack } from 'svelte';
  import { App, Clients } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import { attempt, textOf } from '../lib/problem.ts';
  import Check from '../ui/Check.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import Progress from '../ui/Progress.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import QuitFirst from './QuitFirst.svelte';
  import Results from './Results.svelte';
  import Servers from './Servers.svelte';

  /** Shows what would change in clients' files, and then changes it. */
  const { intent, close }: { intent: Intent; close: () => void } = $props();
  const client = untrack(() => intent.client);
  let profile = $state(client?.profile ?? '');
  let surface = $state(client?.betterSurface ?? '');
  let approve = $state(client?.approved ?? false);
  let move = $state(true);
  let wrap = $state(client?.state !== 'connected');
  let gateAsks = $state(false);
  let anyway = $state(false);
  const applying = new Job<clients.Report>('clients');
  const done = $derived(applying.report);
  const profiles = live([], Clients.Profiles);
  const status = live([], App.Status);

  const moves = $derived(intent.action === 'move' || (intent.action === 'import' && move));
  const connects = $derived(intent.action === 'connect');
  const change = $derived({
    action: moves ? 'move' : intent.action,
    ids: intent.ids,
    only: intent.only,
    // A profile that is not chosen here stays, also where the client has lost our entry.
    profile: connects && profile !== (client?.profile ?? '') ? profile : undefined,
    surface: connects ? surface : '',
    approve: connects && client && approve !== client.approved ? approve : gateAsks || undefined,
    wrap: connects && wrap,
    leaving: intent.leaving,
    anyway,
  });
  const costs = live([], async () =>
    connects && client?.surface ? Clients.SurfaceCosts(client.id, profile) : undefined,
  );
  const shown: Record<string, string> = {
    lean: 'Search first',
    auto: 'Small servers’ tools, and search',
    direct: 'Every tool',
  };
  const surfaces = $derived(
    Object.entries(shown).map(([name, label]): [string, string] => [
      name === client?.surface ? '' : name,
      `${label} (${name}): about ${costs.value?.[name]} tokens a turn`,
    ]),
  );
  const plan = live([], () => attempt(Clients.Change('clients plan', { ...change, dryRun: true })));
  const report = $derived(done ?? plan.value?.answer);
  const endsLogin = $derived(intent.leaving && status.value?.startAtLogin);
  const changesSomething = $derived(
    report?.clients.some(({ changes, narrowed }) => changes?.length || narrowed?.length) ||
      report?.servers.some((server) => server.outcome === 'added') ||
      endsLogin,
  );
  const verbs = {
    connect: 'Connect',
    wrap: 'Put in place',
    unwrap: 'Unwrap',
    guard: 'Guard',
    unguard: 'Unguard',
    disconnect: 'Disconnect',
    narrow: 'Narrow',
    import: 'Import',
    move: 'Funnel',
  };
</script>

<Dialog
  title={intent.title}
  width={680}
  stop={applying.busy ? applying.stop : undefined}
  {close}
  submit={() => (done ? close() : applying.start((job) => Clients.Change(job, { ...change, dryRun: false })))}
>
  {#if !done}
    {#if connects}
      {#if profiles.value?.length || profile}
        <SelectField
          label="Profile"
          options={[['', 'Everything'], ...(profiles.value ?? []).map(({ name }): [string, string] => [name, name])]}
          bind:value={profile}
        />
      {/if}
      {#if client?.state !== 'connected'}
        <Check
          label="Put its servers behind the gate, in place"
          hint="Each keeps its name, so the client’s own permissions and questions go on working."
          bind:checked={wrap}
        />
      {/if}
      {#if costs.value}<SelectField label="What its model is shown" options={surfaces} bind:value={surface} />{/if}
      {#if client?.approvable || client?.approved}
        <Check
          label="Leave the asking to ToolFunnel"
          hint="{client.name} stops asking about the gateway’s tools, so that you are asked once."
          bind:checked={approve}
        />
      {/if}
    {:else if intent.action === 'import' || moves}
      {#if intent.action === 'import'}
        <Check
          label="Move them into the funnel"
          hint="Each leaves the client once it answers here, and returns if you disconnect. The others are wrapped in place."
          bind:checked={move}
        />
      {/if}
      {#if moves && (gateAsks || report?.servers.some((server) => server.canMoveApproved))}
        <Check
          label="Leave the asking to ToolFunnel"
          hint="The tools that the client allowed then run unasked, and ToolFunnel asks about the others."
          bind:checked={gateAsks}
        />
      {/if}
      {#if moves && (anyway || report?.servers.some((server) => server.canMoveAnyway))}
        <Check
          label="Move them anyway"
          hint="Also those with settings that ToolFunnel cannot read. Check in the client that none of those restricts them."
          bind:checked={anyway}
        />
      {/if}
    {:else if intent.action === 'guard'}
      <p class="muted">
        You are asked before its own tools change ToolFunnel, or do what cannot be undone. Your other rules reach those
        tools only where you say so, and all of them reach the servers that it calls directly. This prevents accidents,
        and is no sandbox.
      </p>
    {:else if intent.action === 'disconnect'}
      <p class="muted">
        Wrapped servers start directly again, funnelled ones go back, and the guard is taken out. Your own rules and
        upstreams stay.
      </p>
    {/if}
  {/if}
  <Notice text={applying.error || textOf(plan.value?.problem)} />
  {#if applying.busy}
    <Progress job={applying.name} />
  {:else if report}
    {#if !done}<QuitFirst results={report.clients} />{/if}
    <Servers servers={report.servers} done={!!done} />
    <Results results={report.clients} done={!!done} />
    {#if endsLogin}<p>{done ? 'ToolFunnel no longer starts' : 'ToolFunnel will no longer start'} at login.</p>{/if}
    {#if !changesSomething}<p class="muted">{done ? 'No client was changed.' : 'There is nothing to change.'}</p>{/if}
  {/if}
  {#snippet buttons(cancel)}
    {#if done}
      <button class="primary">Done</button>
    {:else}
      <span class="grow muted small">{applying.busy ? 'Working…' : 'Each file is backed up first.'}</span>
      <button type="button" onclick={cancel}>{applying.busy ? 'Stop' : 'Cancel'}</button>
      <button
        class={intent.action === 'disconnect' ? 'danger' : 'primary'}
        disabled={applying.busy || !changesSomething}
      >
        {verbs[intent.action]}
      </button>
    {/if}
  {/snippet}
</Dialog>
