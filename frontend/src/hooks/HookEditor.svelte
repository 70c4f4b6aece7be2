<script lang="ts">
  import { untrack } from 'svelte';
  import { Editing } from '../lib/editing.svelte.ts';
  import { toast } from '../lib/feedback.svelte.ts';
  import { count } from '../lib/format.ts';
  import { Hooks } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { retemplate } from '../tools/templates.ts';
  import CodeField from '../ui/CodeField.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import SaveProblems from '../ui/SaveProblems.svelte';
  import Segments from '../ui/Segments.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';
  import { commandFor, guards, toDraft, toForm, type HookForm } from './form.ts';
  import RuleCondition from './RuleCondition.svelte';

  const { opened, close }: { opened: HookForm; close: () => void } = $props();
  const complaints = { id: /the id /, when: /^when /, matcher: /matcher/, event: /^event /, command: /^command /, script: /^script |file name/ };
  const editing = new Editing(untrack(() => opened), complaints);
  const draft = $derived(editing.draft);
  const isNew = $derived(!opened.base);
  const isRule = $derived(draft.type === 'rule');
  const concernsTools = $derived(draft.event.includes('ToolUse'));
  const events = live([], Hooks.Events);
  const preview = live(['home'], () => Hooks.Preview(toDraft(draft).spec));

  /** The error of the last save, or else the one that a save would meet. */
  function errorAt(field: 'when' | 'matcher') {
    const coming = preview.value?.problem ?? '';
    return complaints[field].test(coming) ? coming : '';
  }

  function setType(type: string) {
    draft.type = type;
    if (type === 'rule') Object.assign(draft, { event: 'PreToolUse', decision: draft.decision || 'deny' });
    else if (!draft.command) setScript('scripts/guard.py');
  }

  function setScript(script: string) {
    if (draft.command === commandFor(draft.script)) draft.command = commandFor(script);
    draft.text = retemplate(guards, script, draft.text ?? guards.py);
    draft.script = script;
  }

  async function save() {
    if (!(await editing.save((form) => Hooks.Save(toDraft(form)), isNew ? undefined : () => Hooks.Draft(opened.id).then(toForm)))) return;
    toast('Saved. It applies from the next call.');
    close();
  }
</script>

<Dialog title={isNew ? 'New hook' : `Edit ${opened.id}`} width={700} dirty={editing.dirty} {close} submit={save}>
  <SaveProblems {editing} />
  <Segments label="Kind" bind:value={() => (isRule ? 'rule' : 'command'), setType} options={[['rule', 'Rule'], ['command', 'Script or command']]} />
  <div class="pair">
    <TextField label="Name" mono placeholder="no-force-push" disabled={!isNew} error={editing.errorAt('id')} bind:value={draft.id} />
    <TextField label="Description" placeholder="A note for yourself" bind:value={draft.description} />
  </div>
  {#if !isRule || draft.event !== 'PreToolUse'}
    <SelectField label="Event" options={(events.value ?? [draft.event]).map((event) => [event, event])} error={editing.errorAt('event')} bind:value={draft.event} />
  {/if}
  {#if concernsTools}
    <div class="stack tight">
      <TextField label="Tools" mono placeholder="All tools, or names with | between them, or a pattern like github_.*" error={errorAt('matcher')} bind:value={draft.matcher} />
      {#if preview.value && !errorAt('matcher')}
        {const { hits, count: matched, of } = $derived(preview.value)}
        <div class="row wraps hits" role="status" aria-label="Matching tools">
          <span class={['small', matched > 0 ? 'muted' : 'warn']}>{matched === 0 ? 'It matches no tool that is known now.' : matched === of ? `All ${count(of, 'tool')}` : `${matched} of ${count(of, 'tool')}:`}</span>
          {#if matched < of}
            {#each hits as hit, i (i)}<span class="badge clip">{hit}</span>{/each}
            {#if matched > hits.length}<span class="muted small">and {matched - hits.length} more</span>{/if}
          {/if}
        </div>
      {/if}
    </div>
  {/if}
  {#if isRule}
    {#key editing.original}<RuleCondition error={errorAt('when')} bind:when={draft.when} />{/key}
    <div class="pair">
      <SelectField label="Then" options={[['deny', 'Deny the call'], ['ask', 'Ask me first']]} bind:value={draft.decision} />
      <TextField label="Reason" placeholder={draft.decision === 'ask' ? 'Shown in the prompt' : 'What the model is told'} bind:value={draft.reason} />
    </div>
  {:else}
    <div class="pair">
      <TextField label="Script file" mono placeholder="None" error={editing.errorAt('script')} bind:value={() => draft.script, setScript} />
      <TextField label="Command" mono hint={draft.args ? `With the arguments ${draft.args.join(' ')}` : ''} error={editing.errorAt('command')} bind:value={draft.command} />
    </div>
    {#if draft.script && draft.text !== undefined}
      <CodeField label="Script" file={draft.script} height={190} hint="It speaks Claude Code’s hook protocol." bind:value={draft.text} />
    {/if}
    <div class="pair">
      <TextField label="Time limit (s)" type="number" min="0" placeholder="60" bind:value={() => draft.timeout || null, (seconds) => (draft.timeout = seconds ?? 0)} />
      {#if concernsTools}
        {const before = $derived(draft.event === 'PreToolUse')}
        <SelectField
          label="If the hook itself fails"
          options={[['block', before ? 'Deny the call' : 'Withhold the result'], ['allow', 'Carry on without it']]}
          bind:value={() => draft.onFailure || (before ? 'block' : 'allow'), (choice) => (draft.onFailure = choice)}
        />
      {/if}
    </div>
  {/if}
  {#if draft.except.length > 0}
    <div class="row wraps">
      <strong class="small">Always allowed</strong>
      {#each draft.except as tool, i (i)}
        <button type="button" class="small" aria-label="Stop skipping {tool}" onclick={() => draft.except.splice(i, 1)}>{tool} ✕</button>
      {/each}
    </div>
  {/if}
  {#snippet buttons(cancel)}
    <button type="button" onclick={cancel}>Cancel</button>
    <button class="primary" disabled={editing.busy}>Save</button>
  {/snippet}
</Dialog>

<style>
  .hits { gap: 4px; }
  .hits .badge { max-width: 240px; }
</style>
