<script lang="ts">
  import { Task } from '../lib/feedback.svelte.ts';
  import { asOptions } from '../lib/format.ts';
  import { Auth } from '../lib/go.ts';
  import Check from '../ui/Check.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';

  interface Props {
    profiles: string[];
    required: boolean;
    made: (name: string, token: string) => void;
    close: () => void;
  }
  const { profiles, required, made, close }: Props = $props();
  let name = $state('');
  let profile = $state('');
  let admin = $state(false);
  const making = new Task();
  const aboutName = $derived(making.problem?.field === 'name');

  async function make() {
    made(name.trim(), await Auth.AddToken(name.trim(), profile, admin));
    close();
  }
</script>

<Dialog
  title="New token"
  width={480}
  action="Make token"
  disabled={making.busy}
  {close}
  submit={() => making.run(make)}
>
  <TextField
    label="Name"
    hint="Rules and the log know its holder by this, as the subject."
    error={aboutName ? making.error : ''}
    bind:value={name}
  />
  <SelectField label="Profile" options={[['', 'All tools'], ...asOptions(profiles)]} bind:value={profile} />
  <Check
    label="Admin"
    hint="May change tools, upstreams and rules, and approve that themselves."
    bind:checked={admin}
  />
  {#if !required}<Notice tone="info" text="From then on every caller over HTTP needs a token, you too." />{/if}
  <Notice text={aboutName ? '' : making.error} />
</Dialog>
