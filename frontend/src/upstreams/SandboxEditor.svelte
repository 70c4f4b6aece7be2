<script lang="ts">
  import { untrack } from 'svelte';
  import { toast } from '../lib/feedback.svelte.ts';
  import { count } from '../lib/format.ts';
  import { Registry, Upstreams, type desktop } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';
  import Check from '../ui/Check.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import TextField from '../ui/TextField.svelte';

  interface Props {
    id: string;
    opened: desktop.SandboxDraft;
    /** The upstream has none yet, and `opened` is a proposal. */
    isNew: boolean;
    close: () => void;
  }
  const { id, opened, isNew, close }: Props = $props();
  const draft = $state(untrack(() => ({ ...opened })));
  const wasNew = untrack(() => isNew);
  const saving = new Job('sandbox');
  let saved = $state(untrack(() => JSON.stringify(opened)));
  let isSaved = $state(false);

  function submit() {
    return saving.start(async (job) => {
      isSaved = false;
      await Upstreams.SaveSandbox(id, draft);
      saved = JSON.stringify(draft);
      isSaved = true;
      const start = await Registry.Try(job, id);
      toast(start.tried ? `${id} runs in its sandbox, with ${count(start.tools, 'tool')}` : `${id} has its sandbox`);
      close();
    });
  }
</script>

<Dialog
  title="The sandbox of {id}"
  dirty={JSON.stringify(draft) !== saved}
  stop={saving.busy ? saving.stop : undefined}
  action="Save and try"
  disabled={saving.busy}
  {close}
  {submit}
>
  {#if wasNew}
    <Notice
      tone="info"
      text="These grants come from its own arguments. It gets a new home folder, so it does not find what it has kept in yours, such as a sign-in."
    />
  {/if}
  <TextField
    label="It can read and change"
    mono
    rows={2}
    hint={'One folder or file on a line. ${PROJECT_DIR} is the client’s project.'}
    bind:value={draft.write}
  />
  <TextField label="It can only read" mono rows={2} bind:value={draft.read} />
  <Check
    label="It can reach the internet"
    hint="That leaves out this computer and your local network."
    bind:checked={draft.internet}
  />
  <TextField
    label={draft.internet ? 'And these hosts' : 'It can reach only these hosts'}
    mono
    rows={2}
    hint="One on a line, such as api.example.com or localhost:5432."
    bind:value={draft.hosts}
  />
  {#if isSaved && saving.problem}<Notice
      tone="warn"
      text="The sandbox is saved, but the server does not start in it."
    />{/if}
  <ProblemNotice problem={saving.problem} />
</Dialog>
