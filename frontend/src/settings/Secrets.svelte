<script lang="ts">
  import { useSecretStore } from '../lib/actions.ts';
  import { confirmRemoval, failure, Task } from '../lib/feedback.svelte.ts';
  import { Settings } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import IconButton from '../ui/IconButton.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';
  import SecretDialog from './SecretDialog.svelte';
  import TokensInClear from './TokensInClear.svelte';

  // They are listed only on request, since a locked keychain asks for its password.
  let names = $state.raw<string[]>();
  let setting = $state<string>();
  const listing = new Task();
  const list = () => listing.run(async () => (names = await Settings.Secrets()));

  const store = live(['home'], Settings.SecretStore);
  const isFile = $derived(store.value?.isFile);
  const moving = new Task();

  async function move() {
    if (await useSecretStore(isFile ? 'keychain' : 'file')) await list();
  }

  async function remove(name: string) {
    if (
      await confirmRemoval(`the secret ${name}`, 'This cannot be undone.', (dryRun) =>
        Settings.RemoveSecret(name, dryRun),
      )
    )
      await list();
  }
</script>

<Section title="Secrets">
  <div class="card">
    <Setting
      label={isFile ? 'Encrypted file' : 'System keychain'}
      hint={isFile ? `Its key is in ${store.value?.key}` : 'Where secrets and sign-ins are kept.'}
    >
      <button disabled={moving.busy} onclick={() => moving.run(move)}>
        {isFile ? 'Use the keychain' : 'Use a file'}
      </button>
    </Setting>
    <Setting
      label="Stored values"
      hint={names?.length === 0
        ? 'The store holds none for this home yet.'
        : 'Tokens and passwords that upstreams refer to.'}
    >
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
  <ProblemNotice problem={moving.problem ?? listing.problem} />
  <TokensInClear stored={list} />
</Section>

{#if setting !== undefined}<SecretDialog name={setting} stored={list} close={() => (setting = undefined)} />{/if}
