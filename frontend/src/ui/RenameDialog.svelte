<script lang="ts">
  import { untrack } from 'svelte';
  import { Task, toast } from '../lib/feedback.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import { attempt, textOf } from '../lib/problem.ts';
  import Dialog from './Dialog.svelte';
  import Notes from './Notes.svelte';
  import TextField from './TextField.svelte';

  interface Props {
    name: string;
    hint: string;
    /** It gives a sentence for each thing that follows the name. */
    rename: (to: string, dryRun: boolean) => Promise<string[]>;
    close: () => void;
  }
  const { name, hint, rename, close }: Props = $props();
  let typed = $state(untrack(() => name));
  const to = $derived(typed.trim());
  const preview = live([], () => attempt(to && to !== name ? rename(to, true) : Promise.resolve([])));
  const renaming = new Task();

  async function submit() {
    toast(`Renamed to ${to}`, await rename(to, false));
    close();
  }
</script>

<Dialog
  title="Rename {name}"
  width={480}
  action="Rename"
  disabled={renaming.busy || !to || to === name}
  {close}
  submit={() => renaming.run(submit)}
>
  <TextField label="New name" mono {hint} error={textOf(preview.value?.problem) || renaming.error} bind:value={typed} />
  <Notes notes={preview.value?.answer ?? []} />
</Dialog>
