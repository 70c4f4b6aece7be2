<script lang="ts">
  import { failure, toast } from '../lib/feedback.svelte.ts';
  import { Upstreams, type confine, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';
  import SandboxEditor from './SandboxEditor.svelte';
  import { unconfine } from './unconfine.ts';

  const { id }: { id: string } = $props();
  const confinement = live(['home', 'clients', 'calls'], () => Upstreams.Confinement(id));
  const shown = $derived(confinement.value);
  let draft = $state.raw<desktop.SandboxDraft>();

  const edit = async () => (draft = await Upstreams.DraftSandbox(id));

  const offered: Record<string, string> = { read: 'read', write: 'read and change', connect: 'connect to' };
  const wordsFor = (grant: confine.Grant) => `${offered[grant.kind]} ${grant.target}`;

  async function allow(grant: confine.Grant) {
    await Upstreams.Allow(id, grant);
    toast(`${id} can now ${wordsFor(grant)}`);
  }
</script>

{#if shown}
  <Section title="Sandbox">
    <div class="card">
      {#if shown.on || !shown.unavailable}
        <Setting
          label="Run in a sandbox"
          hint={shown.on ? shown.reach.join(' ') : 'Without one, it can do whatever you can.'}
          on={shown.on}
          set={(on) => (on ? edit() : unconfine(id))}
        >
          {#if shown.on}<button onclick={() => edit().catch(failure)}>Change…</button>{/if}
        </Setting>
      {:else}
        <Setting label="It can do whatever you can" hint="No sandbox is possible: {shown.unavailable.message}." />
      {/if}
      {#each shown.refusals as { what, offer } (what)}
        <Setting
          label="It was kept from {what}"
          hint={offer
            ? `Allowing lets it ${wordsFor(offer)}.`
            : 'Keys, settings and other programs’ sockets are never offered.'}
        >
          {#if offer}<button aria-label="Allow {what}" onclick={() => allow(offer).catch(failure)}>Allow</button>{/if}
        </Setting>
      {/each}
    </div>
  </Section>
{/if}

{#if draft}<SandboxEditor {id} opened={draft} isNew={!shown?.on} close={() => (draft = undefined)} />{/if}
