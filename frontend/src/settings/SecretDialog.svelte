<script lang="ts">
  import { Task, toast } from '../lib/feedback.svelte.ts';
  import Dialog from '../ui/Dialog.svelte';
  import TextField from '../ui/TextField.svelte';

  /** With no name, it asks for one. */
  const { name, store, close }: { name: string; store: (name: string, value: string) => Promise<void>; close: () => void } = $props();
  let typedName = $state('');
  let value = $state('');
  const storing = new Task();
  const chosen = $derived(name || typedName.trim());
  const aboutName = $derived(!name && /\bname\b/.test(storing.error));

  async function save() {
    await store(chosen, value);
    toast('Stored in the keychain');
    close();
  }
</script>

<Dialog title={name ? `Set the secret ${name}` : 'New secret'} width={460} dirty={value !== ''} {close} submit={() => storing.run(save)}>
  {#if !name}
    <TextField label="Name" mono hint={`An upstream refers to it as \${secret:${chosen || 'NAME'}}.`} error={aboutName ? storing.error : ''} bind:value={typedName} />
  {/if}
  <TextField label="Value" type="password" hint="It goes to the system keychain, and is never shown again." error={aboutName ? '' : storing.error} bind:value />
  {#snippet buttons(cancel)}
    <button type="button" onclick={cancel}>Cancel</button>
    <button class="primary" disabled={storing.busy}>Store</button>
  {/snippet}
</Dialog>
