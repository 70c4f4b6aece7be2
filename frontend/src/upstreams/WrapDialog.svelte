<script lang="ts">
  import { Task } from '../lib/feedback.svelte.ts';
  import { list, sentence } from '../lib/format.ts';
  import { Upstreams } from '../lib/go.ts';
  import { findingsOf } from '../lib/health.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import TextField from '../ui/TextField.svelte';

  const { id, close }: { id: string; close: () => void } = $props();
  const affected = live(['clients'], Upstreams.Affected);
  const wrapping = new Task();
  let name = $state('');
</script>

<Dialog
  title="Wrap {id}?"
  width={500}
  action="Wrap"
  disabled={wrapping.busy}
  {close}
  submit={() => wrapping.run(() => Upstreams.Wrap(id, name.trim()).then(close))}
>
  <p>
    Clients will see the tools of {id} under their own names. Your other servers and tools are out of their reach until you
    unwrap.
  </p>
  {#each findingsOf('upstream', id).filter(({ level }) => level === 'problem') as { problem }, i (i)}
    <Notice
      text="It does not start, so every client would be left with no tools at all. {sentence(problem?.message ?? '')}"
    />
  {/each}
  {#if affected.value}
    <Notice
      tone="warn"
      text={affected.value.length > 0
        ? `This affects ${list(affected.value)}.`
        : 'No client is connected now. This affects any that you connect.'}
    />
  {/if}
  <TextField label="Name that clients see" placeholder="The server’s own" error={wrapping.error} bind:value={name} />
</Dialog>
