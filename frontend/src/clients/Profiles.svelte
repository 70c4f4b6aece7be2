<script lang="ts">
  import { confirm, failure } from '../lib/feedback.svelte.ts';
  import { list } from '../lib/format.ts';
  import { Clients, type clients, type desktop } from '../lib/go.ts';
  import IconButton from '../ui/IconButton.svelte';
  import Section from '../ui/Section.svelte';
  import ProfileEditor from './ProfileEditor.svelte';

  const { profiles, installed }: { profiles: desktop.Profile[]; installed: clients.Status[] } = $props();
  let opened = $state.raw<desktop.Profile>();

  async function remove(name: string) {
    const users = installed.filter((client) => client.profile === name).map((client) => client.name);
    const effect = users.length > 0 ? `${list(users)} will get no tools until given another profile.` : 'No connected client uses it.';
    if (await confirm(`Remove the profile ${name}?`, effect, 'Remove')) await Clients.RemoveProfile(name);
  }
</script>

<Section title="Profiles" about="Give a client only some of your servers and tools.">
  {#snippet actions()}
    <button onclick={() => (opened = { name: '', limited: true, upstreams: [], tools: [], direct: false })}>New profile</button>
  {/snippet}
  <ul class="card">
    {#each profiles as profile (profile.name)}
      <li class="row">
        <div class="grow">
          <strong class="wrap">{profile.name}</strong>
          <p class="muted small wrap">{profile.limited ? list([...profile.upstreams, ...profile.tools]) || 'Nothing' : 'Everything'}{profile.direct ? ' · listed directly' : ''}</p>
        </div>
        <div>
          <IconButton icon="edit" label="Edit the profile {profile.name}" onclick={() => (opened = profile)} />
          <IconButton icon="remove" label="Remove the profile {profile.name}" onclick={() => remove(profile.name).catch(failure)} />
        </div>
      </li>
    {:else}
      <li class="muted">None yet, so every client can reach everything.</li>
    {/each}
  </ul>
</Section>

{#if opened}<ProfileEditor {opened} close={() => (opened = undefined)} />{/if}
