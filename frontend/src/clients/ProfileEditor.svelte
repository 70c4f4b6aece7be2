<script lang="ts">
  import { untrack } from 'svelte';
  import { Editing } from '../lib/editing.svelte.ts';
  import { toast } from '../lib/feedback.svelte.ts';
  import { Clients, Upstreams, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { attempt } from '../lib/problem.ts';
  import Check from '../ui/Check.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import SaveProblems from '../ui/SaveProblems.svelte';
  import Segments from '../ui/Segments.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';

  const { opened, close }: { opened: desktop.Profile; close: () => void } = $props();
  const toForm = (profile: desktop.Profile) => ({ ...profile, tools: profile.tools.join(', ') });
  const toProfile = (form: ReturnType<typeof toForm>) => ({
    ...form,
    name: form.name.trim(),
    tools: form.tools
      .split(',')
      .map((name) => name.trim())
      .filter(Boolean),
  });
  const editing = new Editing(
    untrack(() => toForm(opened)),
    { name: ['name'] },
  );
  const draft = $derived(editing.draft);
  const upstreams = live(['home'], Upstreams.List);
  const ids = $derived([...new Set([...(upstreams.value ?? []).map(({ id }) => id), ...opened.upstreams])]);

  const include = (id: string) => (on: boolean) =>
    (draft.upstreams = ids.filter((other) => (other === id ? on : draft.upstreams.includes(other))));
  const latest = async () => toForm((await Clients.Profiles()).find(({ name }) => name === opened.name) ?? opened);

  const preview = live(['home'], () =>
    attempt(Clients.SaveProfile({ ...toProfile(draft), name: draft.name.trim() || '…' }, true)),
  );
  const surfaces: [string, string][] = [
    ['', 'As the client’s entry says'],
    ['lean', 'Lean: a few tools that search and run the rest'],
    ['auto', 'Auto: the same, and the real tools while they are few'],
    ['direct', 'Direct: every real tool'],
  ];

  async function save() {
    const write = async (form: typeof draft) =>
      toast(`Saved the profile ${form.name.trim()}`, await Clients.SaveProfile(toProfile(form), false));
    if (await editing.save(write, latest)) close();
  }
</script>

<Dialog
  title={opened.base ? `Edit the profile ${opened.name}` : 'New profile'}
  width={520}
  dirty={editing.dirty}
  disabled={editing.busy}
  {close}
  submit={save}
>
  <SaveProblems {editing} />
  <TextField
    label="Name"
    placeholder="work"
    disabled={!!opened.base}
    error={editing.errorAt('name')}
    bind:value={draft.name}
  />
  <Segments
    label="Reach"
    bind:value={() => (draft.limited ? 'some' : 'all'), (reach) => (draft.limited = reach === 'some')}
    options={[
      ['some', 'Only these'],
      ['all', 'Everything'],
    ]}
  />
  {#if draft.limited}
    <fieldset class="pair" aria-label="Upstreams">
      {#each ids as id (id)}<Check label={id} bind:checked={() => draft.upstreams.includes(id), include(id)} />{/each}
    </fieldset>
    <TextField
      label="Single tools"
      mono
      placeholder="uuid, github_get_*"
      hint="Ids with commas between them. * is a wildcard."
      bind:value={draft.tools}
    />
  {/if}
  {#each preview.value?.answer ?? [] as note (note)}<Notice tone="warn" text={note} />{/each}
  <SelectField label="What the client is sent" options={surfaces} bind:value={draft.surface} />
</Dialog>
