<script lang="ts">
  import { confirm, Task, toast } from '../lib/feedback.svelte.ts';
  import { Settings } from '../lib/go.ts';
  import Dialog from '../ui/Dialog.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import TextField from '../ui/TextField.svelte';

  /** With no name, it asks for one. */
  const { name, stored, close }: { name: string; stored?: () => unknown; close: () => void } = $props();
  let typedName = $state('');
  let value = $state('');
  const storing = new Task();
  const chosen = $derived(name || typedName.trim());
  const errorAt = (field: string) => ((storing.problem?.field ?? '') === field ? storing.error : '');

  async function store(replace: boolean) {
    await Settings.SetSecret(chosen, value, replace);
    toast(`Stored ${chosen}`);
    stored?.();
    close();
  }

  async function save() {
    await storing.run(() => store(!!name));
    if (storing.problem?.code !== 'exists') return;
    if (await confirm(`Replace the secret ${chosen}?`, 'Its present value will be lost.', 'Replace'))
      await storing.run(() => store(true));
  }
</script>

<Dialog
  title={name ? `Set the secret ${name}` : 'New secret'}
  width={460}
  dirty={value !== ''}
  action="Store"
  disabled={storing.busy}
  {close}
  submit={save}
>
  {#if !name}
    <TextField
      label="Name"
      mono
      hint={`An upstream refers to it as \${secret:${chosen || 'NAME'}}.`}
      error={errorAt('name')}
      bind:value={typedName}
    />
  {/if}
  <TextField
    label="Value"
    type="password"
    hint="It goes to the secret store, and is never shown again."
    error={errorAt('value')}
    bind:value
  />
  {#if errorAt('') || (name && errorAt('name'))}<ProblemNotice problem={storing.problem} />{/if}
</Dialog>
