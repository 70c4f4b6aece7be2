<script lang="ts">
  import { confirmRemoval, failure } from '../lib/feedback.svelte.ts';
  import { list } from '../lib/format.ts';
  import { Clients, type desktop } from '../lib/go.ts';
  import { findingsOf, isBroken } from '../lib/health.svelte.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import Findings from '../ui/Findings.svelte';
  import IconButton from '../ui/IconButton.svelte';
  import RenameDialog from '../ui/RenameDialog.svelte';
  import Section from '../ui/Section.svelte';
  import ProfileEditor from './ProfileEditor.svelte';

  const { profiles }: { profiles: desktop.Profile[] } = $props();
  let opened = $state.raw<desktop.Profile>();
  let renamed = $state('');
  const add = (name: string) => (opened = { name, limited: true, upstreams: [], tools: [], surface: '', base: '' });

  $effect(() => {
    if (!place.newProfile) return;
    add(place.newProfile);
    place.newProfile = '';
  });

  const remove = (name: string) =>
    confirmRemoval(`the profile ${name}`, 'Whoever still names it gets no tools.', (dryRun) =>
      Clients.RemoveProfile(name, dryRun),
    );
</script>

<Section title="Profiles" about="Give a client only some of your servers and tools.">
  {#snippet actions()}
    <button onclick={() => add('')}> New profile </button>
  {/snippet}
  <Findings
    findings={findingsOf('profile').filter(({ subject }) => !profiles.some(({ name }) => name === subject))}
    named
  />
  <ul class="card">
    {#each profiles as profile (profile.name)}
      <li class="row">
        <div class="grow">
          <strong class="wrap">{profile.name}</strong>
          <p class="muted small wrap">
            {profile.limited
              ? list([...profile.upstreams, ...profile.tools]) || 'Nothing'
              : 'Everything'}{profile.surface && ` · ${profile.surface}`}
          </p>
          <Findings findings={findingsOf('profile', profile.name)} />
        </div>
        <button class="quiet" aria-label="Rename the profile {profile.name}" onclick={() => (renamed = profile.name)}>
          Rename…
        </button>
        <div class="row actions">
          <IconButton icon="edit" label="Edit the profile {profile.name}" onclick={() => (opened = profile)} />
          <IconButton
            icon="remove"
            label="Remove the profile {profile.name}"
            onclick={() => remove(profile.name).catch(failure)}
          />
        </div>
      </li>
    {:else}
      <li class="muted">
        {isBroken('toolfunnel.json')
          ? 'They cannot be read until toolfunnel.json is corrected.'
          : 'None yet, so every client can reach everything.'}
      </li>
    {/each}
  </ul>
</Section>

{#if opened}<ProfileEditor {opened} close={() => (opened = undefined)} />{/if}
{#if renamed}
  <RenameDialog
    name={renamed}
    hint="Clients’ entries and tokens follow."
    rename={(to, dryRun) => Clients.RenameProfile(renamed, to, dryRun)}
    close={() => (renamed = '')}
  />
{/if}

<style>
  .actions {
    gap: 0;
  }
</style>
