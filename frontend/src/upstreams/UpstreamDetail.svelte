<script lang="ts">
  import { confirm, failure, Task, toast } from '../lib/feedback.svelte.ts';
  import { Upstreams, type desktop } from '../lib/go.ts';
  import SecretDialog from '../settings/SecretDialog.svelte';
  import IconButton from '../ui/IconButton.svelte';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';
  import Curation from './Curation.svelte';
  import Processes from './Processes.svelte';
  import Review from './Review.svelte';
  import { stateOf } from './states.ts';
  import WrapDialog from './WrapDialog.svelte';

  const { upstream, edit }: { upstream: desktop.UpstreamRow; edit: () => void } = $props();
  const id = $derived(upstream.id);
  const standing = $derived(stateOf(upstream));
  const isUp = $derived(upstream.state === 'running' || upstream.state === 'starting');
  const signingIn = new Task();
  let dialog = $state<'secret' | 'wrap'>();

  const restart = () => Upstreams.Restart(id).catch(failure);
  const signIn = () => signingIn.run(() => Upstreams.SignIn(id));
  const cures: Record<string, [label: string, act: () => unknown]> = {
    edit: ['Edit', () => edit()],
    secret: ['Set the secret', () => (dialog = 'secret')],
    'sign-in': ['Sign in', signIn],
    retry: ['Try again', restart],
  };

  async function remove() {
    const removed = id;
    if (!(await confirm(`Remove ${removed}?`, 'Every client loses its tools. To keep it for later, switch it off instead.', 'Remove'))) return;
    await Upstreams.Remove(removed);
    toast(`Removed ${removed}`);
  }
</script>

<div class="stack tight">
  <div class="row">
    <h2 class="clip">{id}</h2>
    <span class={['badge', standing.tone]}>{standing.label}</span>
    <span class="grow"></span>
    {#if isUp}<button onclick={() => Upstreams.Stop(id)}>Stop</button>{/if}
    {#if upstream.enabled && !upstream.cure}<button onclick={restart}>{isUp ? 'Restart' : 'Start'}</button>{/if}
    <IconButton icon="edit" label="Edit {id}" onclick={edit} />
    <IconButton icon="remove" label="Remove {id}" onclick={() => remove().catch(failure)} />
  </div>
  <code class="muted">{upstream.launch}</code>
  {#if upstream.description}<p class="wrap">{upstream.description}</p>{/if}
  {#if upstream.project}<p class="muted small wrap">Only for clients that work in {upstream.project}</p>{/if}
  {#if signingIn.busy}
    <Notice tone="info" text="Finish signing in in your browser.">
      {#snippet action()}<button onclick={Upstreams.CancelSignIn}>Cancel</button>{/snippet}
    </Notice>
  {:else}
    {const cure = $derived(cures[upstream.cure])}
    <Notice tone={upstream.cure === 'sign-in' && !signingIn.error ? 'warn' : 'bad'} text={signingIn.error || upstream.error}>
      {#snippet action()}{#if cure}<button onclick={cure[1]}>{cure[0]}</button>{/if}{/snippet}
    </Notice>
  {/if}
</div>

{#if upstream.unreviewed > 0}<Review {id} held={upstream.hold} />{/if}
{#if upstream.state === 'running'}<Processes {id} />{/if}
<Curation {id} />

<Section title="Options">
  <div class="card">
    <Setting label="Hold changed tools" hint="Refuse new and changed tools until you have reviewed them." on={upstream.hold} set={(hold) => Upstreams.SetHold(id, hold)} />
    {#if upstream.signedIn}
      <Setting label="Signed in" hint="Its tokens are in the system keychain."><button onclick={() => Upstreams.SignOut(id).catch(failure)}>Sign out</button></Setting>
    {:else if upstream.canSignIn && upstream.cure !== 'sign-in'}
      <Setting label="Not signed in" hint="Only some servers need it."><button disabled={signingIn.busy} onclick={signIn}>Sign in</button></Setting>
    {/if}
    {#if upstream.enabled && !upstream.wrapped}
      <Setting label="Wrap" hint="Show clients this server alone, as if it were attached directly. Your hooks still apply.">
        <button onclick={() => (dialog = 'wrap')}>Wrap…</button>
      </Setting>
    {/if}
  </div>
</Section>

{#if dialog === 'secret'}
  <SecretDialog name={upstream.secret} store={(name, value) => Upstreams.SetSecret(id, name, value)} close={() => (dialog = undefined)} />
{:else if dialog === 'wrap'}
  <WrapDialog {id} close={() => (dialog = undefined)} />
{/if}
