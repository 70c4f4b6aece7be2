<script lang="ts">
  import { untrack } from 'svelte';
  import { Editing } from '../lib/editing.svelte.ts';
  import { toast } from '../lib/feedback.svelte.ts';
  import { Tools, type desktop } from '../lib/go.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import { problemOf, textOf } from '../lib/problem.ts';
  import Check from '../ui/Check.svelte';
  import CodeField from '../ui/CodeField.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import SaveProblems from '../ui/SaveProblems.svelte';
  import Segments from '../ui/Segments.svelte';
  import TextField from '../ui/TextField.svelte';
  import { programTemplate, retemplate, templates } from './templates.ts';

  const { opened, close }: { opened: desktop.ToolDraft; close: () => void } = $props();
  const editing = new Editing(
    untrack(() => opened),
    {
      id: ['id'],
      name: ['name'],
      schema: ['inputSchema'],
      file: ['invoke.path'],
      script: ['script'],
      command: ['invoke.command'],
      instructions: ['instructions'],
      timeout: ['timeout'],
    },
  );
  const draft = $derived(editing.draft);
  const isNew = $derived(!opened.base);
  const keepsFile = (kind: string) => kind === 'script' || kind === 'code';
  const isProgram = $derived(draft.kind === 'code');
  let headerFault = $state('');

  // A new script's name and opening comment fill in whatever the person has not typed themselves.
  $effect(() => {
    if (!isNew || !keepsFile(draft.kind)) return;
    let current = true;
    const { file, script = '' } = draft;
    Tools.FromScript(file, script).then(
      ({ id, name, summary, category, instructions, schema }) => {
        if (!current) return;
        editing.rebase({ ...editing.original, id, name, summary, category, instructions, schema });
        headerFault = '';
      },
      (error) => current && (headerFault = textOf(problemOf(error))),
    );
    return () => (current = false);
  });

  function setKind(kind: string) {
    if (isNew && !keepsFile(kind))
      editing.rebase({
        ...editing.original,
        id: '',
        name: '',
        summary: '',
        category: '',
        instructions: '',
        schema: '',
      });
    draft.kind = kind;
    if (keepsFile(kind) && !opened.file) {
      draft.file ||= `${draft.id}.${kind === 'code' ? 'js' : 'sh'}`;
      draft.script ??= kind === 'script' && draft.command ? `${draft.command}\n` : '';
    }
    if (!isNew) return;
    if (kind === 'code') draft.file = draft.file.replace(/\.\w+$/, '.js');
    if (kind === 'code' && Object.values(templates).includes(draft.script ?? '')) draft.script = programTemplate;
    if (kind === 'script' && draft.script === programTemplate) draft.script = templates.js;
  }

  function setFile(file: string) {
    draft.file = file;
    if (isNew && !isProgram) draft.script = retemplate(templates, file, draft.script ?? '');
  }

  async function save() {
    const write = async (form: desktop.ToolDraft) => toast(`Saved ${form.name || form.id}`, await Tools.Save(form));
    if (!(await editing.save(write, isNew ? undefined : () => Tools.Draft(opened.id)))) return;
    place.tool = draft.id.trim();
    close();
  }
</script>

<Dialog
  title={isNew ? 'New tool' : `Edit ${opened.name}`}
  width={draft.kind === 'builtin' ? 520 : 940}
  dirty={editing.dirty}
  disabled={editing.busy}
  {close}
  submit={save}
>
  <SaveProblems {editing} />
  <div class={['columns', { single: draft.kind === 'builtin' }]}>
    {#if draft.kind !== 'builtin'}
      <div class="stack">
        <Segments
          label="Kind"
          bind:value={() => draft.kind, setKind}
          options={[
            ['script', 'Script'],
            ['code', 'Program'],
            ['shell', 'Shell command'],
            ['', 'Instructions only'],
          ]}
        />
        {#if keepsFile(draft.kind)}
          <TextField
            label="File name"
            mono
            hint={isProgram
              ? 'A program is JavaScript, and needs no Node.'
              : 'Its ending picks the language: .py, .js, .sh or .ps1.'}
            error={editing.errorAt('file')}
            bind:value={() => draft.file, setFile}
          />
          {#if draft.script == null}
            <p class="muted">This file is too large to edit here, or is not text.</p>
          {:else}
            <CodeField
              label="Script"
              file={draft.file}
              height={300}
              hint={isProgram
                ? 'It reads args, calls tools.NAME(…) through the gate, and returns the result.'
                : 'Arguments arrive as JSON on stdin. What it prints is the result.'}
              error={headerFault || editing.errorAt('script')}
              bind:value={draft.script}
            />
          {/if}
        {:else if draft.kind === 'shell'}
          <TextField
            label="Command"
            mono
            rows={4}
            placeholder="df -h"
            hint="It runs in the config home. Arguments arrive on stdin, and are never pasted into it."
            error={editing.errorAt('command')}
            bind:value={draft.command}
          />
        {:else}
          <TextField
            label="Instructions"
            rows={14}
            hint="Nothing runs: the model gets this text, and follows it itself."
            error={editing.errorAt('instructions')}
            bind:value={draft.instructions}
          />
        {/if}
      </div>
    {/if}
    <div class="stack">
      <div class="pair">
        <TextField label="Id" mono disabled={!isNew} error={editing.errorAt('id')} bind:value={draft.id} />
        <TextField label="Name" placeholder={draft.id} error={editing.errorAt('name')} bind:value={draft.name} />
      </div>
      <TextField
        label="Summary"
        hint="Search goes by this, so use the words that someone would look for."
        bind:value={draft.summary}
      />
      {#if draft.kind}<TextField
          label="Instructions"
          rows={2}
          placeholder="What a model should know before using it"
          bind:value={draft.instructions}
        />{/if}
      <div class="pair">
        <TextField label="Category" bind:value={draft.category} />
        <TextField
          label="Time limit (s)"
          type="number"
          min="0"
          placeholder={isProgram ? '30' : '120'}
          error={editing.errorAt('timeout')}
          bind:value={draft.timeout}
        />
      </div>
      {#if draft.kind !== 'builtin'}
        <Check label="It only reads" hint="Rules can let such tools through." bind:checked={draft.readOnly} />
        <details>
          <summary>Input schema</summary>
          <CodeField
            label="JSON Schema of its arguments"
            file=".json"
            height={170}
            error={editing.errorAt('schema')}
            bind:value={draft.schema}
          />
        </details>
      {/if}
    </div>
  </div>
</Dialog>

<style>
  .columns {
    display: grid;
    grid-template-columns: 3fr 2fr;
    gap: 24px;
  }
  .single {
    grid-template-columns: 1fr;
  }
</style>
