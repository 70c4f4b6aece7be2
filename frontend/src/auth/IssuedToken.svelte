<script lang="ts">
  import { untrack } from 'svelte';
  import { failure } from '../lib/feedback.svelte.ts';
  import { asOptions } from '../lib/format.ts';
  import { App } from '../lib/go.ts';
  import CopyButton from '../ui/CopyButton.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';
  import { entries } from './entries.ts';

  interface Props {
    name: string;
    token: string;
    url: string;
    serving: boolean;
    close: () => void;
  }
  const { name, token, url, serving, close }: Props = $props();
  const clients = Object.keys(entries);
  let client = $state(clients[0] ?? '');
  let address = $state(untrack(() => url));
  const entry = $derived(entries[client]?.(address.trim(), token) ?? '');
</script>

<!-- Only its button closes it, since a stray key would lose the token. -->
<Dialog title="The token of {name}" width={620} unasked {close}>
  <p>It is shown only now. Pass it on as you would a password.</p>
  <div class="row"><code class="grow wrap">{token}</code><CopyButton text={token} what="the token" /></div>
  <div class="pair">
    <SelectField label="Client" options={asOptions(clients)} bind:value={client} />
    <TextField label="Address" mono hint="Behind a proxy, the proxy's." bind:value={address} />
  </div>
  <div class="row">
    <pre class="grow">{entry}</pre>
    <CopyButton text={entry} what="the entry" />
  </div>
  {#if !serving}
    <Notice tone="warn" text="The HTTP server is not running, so this entry reaches nothing yet.">
      {#snippet action()}<button type="button" onclick={() => App.SetHTTP(true).catch(failure)}>
          Start it
        </button>{/snippet}
    </Notice>
  {/if}
  {#snippet buttons()}<button type="button" class="primary" onclick={close}>Done</button>{/snippet}
</Dialog>
