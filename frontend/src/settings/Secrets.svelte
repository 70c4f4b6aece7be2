<script lang="ts">
  import { confirmRemoval, failure, Task } from '../lib/feedback.svelte.ts';
  import { Settings } from '../lib/go.ts';
  import IconButton from '../ui/IconButton.svelte';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';
  import SecretDialog from './SecretDialog.svelte';

  // They are listed only on request, since a locked keychain asks for its password.
  let names = $state.raw<string[]>();
  let setting = $state<string>();
  const listing = new Task();
  const list = () => listing.run(async () => (names = await Settings.Secrets()));

  async function remove(name: string) {
    if (await confirmRemoval(`the secret ${name}`, 'This cannot be undone.', (dryRun) => Settings.RemoveSecret(name, dryRun))) await list();
  }
</script>

<Section title="Secrets">
  <div class="card">
    <Setting label="System keychain" hint={names?.length === 0 ? 'It holds none for this home yet.' : 'Tokens and passwords that upstreams refer to.'}>
      {#if !names}<button onclick={list}>Show names</button>{/if}
      <button onclick={() => (setting = '')}>New secret</button>
    </Setting>
    {#each names ?? [] as name (name)}
      <div class="row">
        <code class="grow">{name}</code>
        <div>
          <IconButton icon="edit" label="Replace {name}" onclick={() => (setting = name)} />
          <IconButton icon="remove" label="Remove {name}" onclick={() => remove(name).catch(failure)} />
        </div>
      </div>
    {/each}
  </div>
  <Notice text={listing.error} />
</Section>

{#if setting !== undefined}<SecretDialog name={setting} stored={list} close={() => (setting = undefined)} />{/if}
