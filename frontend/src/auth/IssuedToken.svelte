<script lang="ts">
  import { untrack } from 'svelte';
  import CopyButton from '../ui/CopyButton.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';
  import { entries } from './entries.ts';

  const { name, token, url, close }: { name: string; token: string; url: string; close: () => void } = $props();
  const clients = Object.keys(entries);
  let client = $state(clients[0] ?? '');
  let address = $state(untrack(() => url));
  const entry = $derived(entries[client]?.(address.trim(), token) ?? '');
</script>

<Dialog title="The token of {name}" width={620} {close} submit={close}>
  <p>It is shown only now. Pass it on as you would a password.</p>
  <div class="row"><code class="grow wrap">{token}</code><CopyButton text={token} what="the token" /></div>
  <div class="pair">
    <SelectField label="Client" options={clients.map((label) => [label, label])} bind:value={client} />
    <TextField label="Address" mono hint="Behind a proxy, the proxy's." bind:value={address} />
  </div>
  <div class="row">
    <pre class="grow">{entry}</pre>
    <CopyButton text={entry} what="the entry" />
  </div>
  {#snippet buttons()}<button class="primary">Done</button>{/snippet}
</Dialog>
