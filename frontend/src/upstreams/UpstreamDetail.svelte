<script lang="ts">
  import { untrack } from 'svelte';
  import type { Remedy } from '../lib/actions.ts';
  import { confirm, confirmRemoval, failure, toast } from '../lib/feedback.svelte.ts';
  import { Upstreams, type desktop } from '../lib/go.ts';
  import { findingsOf } from '../lib/health.svelte.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import type { Problem } from '../lib/problem.ts';
  import Origin from '../registry/Origin.svelte';
  import Findings from '../ui/Findings.svelte';
  import IconButton from '../ui/IconButton.svelte';
  import Notice from '../ui/Notice.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import RenameDialog from '../ui/RenameDialog.svelte';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';
  import Curation from './Curation.svelte';
  import Processes from './Processes.svelte';
  import Review from './Review.svelte';
  import Sandbox from './Sandbox.svelte';
  import { setShare } from './sharing.ts';
  import { signIn, signInOf } from './signin.ts';
  import { stateOf } from './states.ts';
  import WrapDialog from './WrapDialog.svelte';

  interface Props {
    upstream: desktop.UpstreamRow;
    origin?: desktop.Origin;
    edit: () => void;
  }
  const { upstream, origin, edit }: Props = $props();
  const id = $derived(upstream.id);
  const isFunnelled = $derived(!upstream.onlyInPlace);
  const standing = $derived(stateOf(upstream));
  const isUp = $derived(upstream.state === 'running' || upstream.state === 'starting');
  const findings = $derived([
    ...findingsOf('upstream', id),
    ...findingsOf('expose', id),
    ...findingsOf('pins', id).filter(({ level }) => level === 'problem'),
  ]);
  const signingIn = untrack(() => signInOf(id));
  let dialog = $state<'wrap' | 'rename'>();

  const restart = () => Upstreams.Restart(id).catch(failure);

  function remedies({ code, field, action }: Problem): Remedy[] {
    const change = { label: 'Edit', act: edit };
    if (!isFunnelled || field === 'sandbox' || code === 'withdrawn' || (action && code !== 'missing-secret')) return [];
    return code === 'invalid' || field ? [change] : [change, { label: 'Try again', act: restart }];
  }

  async function rename(to: string, dryRun: boolean) {
    const notes = await Upstreams.Rename(id, to, dryRun);
    if (!dryRun) place.upstream = to;
    return notes;
  }

  async function remove(removed: string) {
    const body = 'Every client loses its tools. To keep it for later, switch it off instead.';
    if (!(await confirmRemoval(removed, body, (dryRun) => Upstreams.Remove(removed, dryRun)))) return;
    const files = await Upstreams.KeptFiles(removed);
    if (!files || !(await confirm(`Delete the files of ${removed} too?`, `They are in ${files}.`, 'Delete them')))
      return;
    await Upstreams.DeleteFiles(removed);
    toast(`Removed ${removed}, and deleted its files`);
  }
</script>

<div class="stack tight">
  <div class="row">
    <h2 class="clip">{id}</h2>
    <span class={['badge', standing.tone]}>{standing.label}</span>
    <span class="grow"></span>
    {#if isUp}<button onclick={() => Upstreams.Stop(id)}>Stop</button>{/if}
    {#if upstream.enabled && (isUp || isFunnelled)}<button onclick={restart}>{isUp ? 'Restart' : 'Start'}</button>{/if}
    {#if isFunnelled}<IconButton icon="edit" label="Edit {id}" onclick={edit} />{/if}
    {#if isFunnelled || upstream.inPlace.length === 0}
      <IconButton icon="remove" label="Remove {id}" onclick={() => remove(id).catch(failure)} />
    {/if}
  </div>
  {#if isFunnelled}<code class="muted">{upstream.launch}</code>{/if}
  {#each upstream.inPlace as placement (placement.launch)}
    <p class="small wrap">In place in {placement.clients.join(', ')}, whose own settings say how it starts:</p>
    <code class="muted">{placement.launch}</code>
  {:else}
    {#if !isFunnelled}<p class="muted small">No client wraps it now. Its settings are kept for when one does.</p>{/if}
  {/each}
  {#if upstream.description}<p class="wrap">{upstream.description}</p>{/if}
  {#if upstream.project}<p class="muted small wrap">Only for clients that work in {upstream.project}</p>{/if}
  {#if signingIn.busy}
    <Notice tone="info" text="Finish signing in in your browser.">
      {#snippet action()}<button onclick={signingIn.stop}>Cancel</button>{/snippet}
    </Notice>
  {:else}
    <ProblemNotice problem={signingIn.problem} />
    <Findings {findings} {remedies} />
  {/if}
</div>

{#if upstream.unreviewed > 0}<Review {id} held={upstream.hold} />{/if}
{#if upstream.state === 'running'}<Processes {id} />{/if}
{#if upstream.local}<Sandbox {id} />{/if}
{#if isFunnelled}<Curation {id} />{/if}
{#if origin}<Origin {id} {origin} />{/if}

<Section title="Options">
  <div class="card">
    {#if upstream.inPlace.length > 0}
      <Setting
        label="Start with its client"
        hint="Off, a server in place starts at its first call."
        on={upstream.eager}
        set={(on) => Upstreams.SetEager(id, on)}
      />
    {/if}
    {#if upstream.local}
      <Setting
        label="Share between clients"
        hint="Run it once for all clients, which then share its state."
        on={upstream.share}
        set={(on) => setShare(id, on)}
      />
    {/if}
    <Setting
      label="Hold changed tools"
      hint="Refuse new and changed tools until you have reviewed them."
      on={upstream.hold}
      set={(hold) => Upstreams.SetHold(id, hold)}
    />
    <Setting
      label="Untrusted"
      hint="Rules treat all that it returns as coming from the open world. Off, each tool’s own hint decides."
      on={upstream.untrusted}
      set={(on) => Upstreams.SetUntrusted(id, on)}
    />
    {#if upstream.signedIn}
      <Setting label="Signed in" hint="Its tokens are in the secret store.">
        <button onclick={() => Upstreams.SignOut(id).catch(failure)}>Sign out</button>
      </Setting>
    {:else if upstream.canSignIn && upstream.state !== 'sign-in'}
      <Setting label="Not signed in" hint="Only some servers need it.">
        <button disabled={signingIn.busy} onclick={() => signIn(id)}>Sign in</button>
      </Setting>
    {/if}
    <Setting label="Rename" hint="Profiles and clients’ entries follow.">
      <button onclick={() => (dialog = 'rename')}>Rename…</button>
    </Setting>
    {#if upstream.enabled && !upstream.wrapped && isFunnelled}
      <Setting
        label="Wrap"
        hint="Show clients this server alone, as if it were attached directly. Your hooks still apply."
      >
        <button onclick={() => (dialog = 'wrap')}>Wrap…</button>
      </Setting>
    {/if}
  </div>
</Section>

{#if dialog === 'wrap'}
  <WrapDialog {id} close={() => (dialog = undefined)} />
{:else if dialog === 'rename'}
  <RenameDialog
    name={id}
    hint="Its tools’ names start with this. Their dials, pins and sign-in follow."
    {rename}
    close={() => (dialog = undefined)}
  />
{/if}
