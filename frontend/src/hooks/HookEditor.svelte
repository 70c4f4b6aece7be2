<script lang="ts">
  import { untrack } from 'svelte';
  import Rehearsal from '../history/Rehearsal.svelte';
  import { Editing } from '../lib/editing.svelte.ts';
  import { confirm, toast } from '../lib/feedback.svelte.ts';
  import { asOptions, count } from '../lib/format.ts';
  import { Hooks } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { invalid, textOf } from '../lib/problem.ts';
  import Check from '../ui/Check.svelte';
  import CodeField from '../ui/CodeField.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import SaveProblems from '../ui/SaveProblems.svelte';
  import Segments from '../ui/Segments.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';
  import { faultIn, toConditions } from './conditions.ts';
  import { commandFor, toDraft, toForm, type HookForm } from './form.ts';
  import RuleCondition from './RuleCondition.svelte';
  import { isStarter, scriptFor, starterFor, starters, type StarterName } from './starters.ts';

  const { opened, recording, close }: { opened: HookForm; recording: boolean; close: () => void } = $props();
  const editing = new Editing(
    untrack(() => opened),
    {
      id: ['id'],
      when: ['when'],
      matcher: ['matcher'],
      project: ['project'],
      event: ['event'],
      command: ['command'],
      script: ['script'],
      timeout: ['timeout'],
    },
  );
  const draft = $derived(editing.draft);
  const isNew = $derived(!opened.base);
  const isRule = $derived(draft.type === 'rule');
  const concernsTools = $derived(draft.event.includes('ToolUse'));
  const events = live([], Hooks.Events);
  const clientIds = live([], Hooks.ClientIDs);
  const clients = $derived([...new Set([...(clientIds.value ?? []), draft.client])].filter(Boolean));
  const preview = live(['home'], () => Hooks.Preview(toDraft(draft).spec));
  let starter = $state<StarterName>('guard');

  /** The error that a save would meet, or else that of the last one. */
  function errorAt(field: 'when' | 'matcher') {
    const coming = preview.value?.problem;
    return coming?.field === field ? textOf(coming) : editing.errorAt(field);
  }

  // An error of the last save is not about what has been typed since.
  $effect(() => {
    void [draft.when, draft.matcher];
    untrack(() => (editing.problem = undefined));
  });

  const eventOf = (decision?: string) => (decision === 'redact' ? 'PostToolUse' : 'PreToolUse');

  function setDecision(decision: string) {
    draft.decision = decision;
    draft.event = eventOf(decision);
  }

  function setType(type: string) {
    draft.type = type;
    if (type === 'rule') setDecision(draft.decision || 'deny');
    else if (!draft.command) void start('guard', 'PreToolUse');
  }

  /** Whether the script is one that nobody has worked on here, and so may be replaced. */
  const isUntouched = () =>
    !draft.text || isStarter(draft.text) || draft.text === draft.loaded?.replaceAll('\r\n', '\n');

  async function start(name: StarterName, event: string) {
    starter = name;
    draft.event = event;
    const before = draft.script;
    const free = await Hooks.FreeScript(name, 'py');
    if (draft.script === before) await setScript(free);
  }

  function setEvent(event: string) {
    const suits = starter === 'log' || starter === starterFor(event);
    if (isNew && !isRule && !suits && isStarter(draft.text ?? '')) void start(starterFor(event), event);
    draft.event = event;
  }

  /** A file that exists is loaded, unless that would lose what the person has written. */
  async function setScript(script: string) {
    if (draft.command === commandFor(draft.script)) draft.command = commandFor(script);
    draft.script = script;
    const existing = (await Hooks.ReadScript(script)) ?? undefined;
    if (draft.script !== script) return;
    const replaceable = isUntouched();
    draft.loaded = replaceable ? existing : undefined;
    if (replaceable) draft.text = existing?.replaceAll('\r\n', '\n') ?? scriptFor(starter, script);
  }

  async function deniesEverything({ enabled, decision, when }: HookForm) {
    const unchanged =
      !isNew &&
      opened.type === 'rule' &&
      [draft.matcher, when, decision].join() === [opened.matcher, opened.when, opened.decision].join();
    if (!isRule || !enabled || decision !== 'deny' || when?.trim() || unchanged || draft.client || draft.project)
      return false;
    const { count, of } = await Hooks.Preview(toDraft(draft).spec);
    return count === of;
  }

  async function write(form: HookForm) {
    const fault = isRule ? faultIn(toConditions(form.when ?? '')) : '';
    if (fault) throw invalid('when', fault);
    const { id, enabled, notes } = await Hooks.Save(toDraft(form));
    toast(`Saved ${id}. ${enabled ? 'It applies from the next call.' : 'It is switched off.'}`, notes);
  }

  async function save() {
    const warning = 'This rule names no tool and has no condition, so no client could use any tool.';
    if ((await deniesEverything(draft)) && !(await confirm('Deny every call?', warning, 'Deny every call'))) return;
    if (await editing.save(write, isNew ? undefined : () => Hooks.Draft(opened.id).then(toForm))) close();
  }
</script>

<Dialog
  title={isNew ? 'New hook' : `Edit ${opened.id}`}
  width={760}
  dirty={editing.dirty}
  disabled={editing.busy}
  {close}
  submit={save}
>
  <SaveProblems {editing} />
  <div class="row">
    <Segments
      label="Kind"
      bind:value={() => (isRule ? 'rule' : 'command'), setType}
      options={[
        ['rule', 'Rule'],
        ['command', 'Script or command'],
      ]}
    />
    {#if isNew && !isRule && isStarter(draft.text ?? '')}
      <span class="grow"></span>
      <span class="muted small">Start from</span>
      <Segments
        label="Starter"
        bind:value={() => starter, (name) => start(name, starters[name].event)}
        options={Object.entries(starters).map(([name, { label }]): [StarterName, string] => [
          name as StarterName,
          label,
        ])}
      />
    {/if}
  </div>
  <div class="pair">
    <TextField label="Name" mono placeholder="no-force-push" error={editing.errorAt('id')} bind:value={draft.id} />
    <TextField label="Description" placeholder="A note for yourself" bind:value={draft.description} />
  </div>
  {#if !isRule || draft.event !== eventOf(draft.decision)}
    <SelectField
      label="Event"
      options={asOptions(events.value ?? [draft.event])}
      error={editing.errorAt('event')}
      bind:value={() => draft.event, setEvent}
    />
  {/if}
  {#if concernsTools}
    <div class="stack tight">
      <TextField
        label="Tools"
        mono
        placeholder="All tools, or names with | between them, or a pattern like github_*"
        error={errorAt('matcher')}
        bind:value={draft.matcher}
      />
      {#if preview.value && !errorAt('matcher')}
        {const { hits, count: matched, of } = $derived(preview.value)}
        <div class="row wraps hits" role="status" aria-label="Matching tools">
          <span class={['small', matched > 0 ? 'muted' : 'warn']}>
            {matched === 0
              ? 'It matches no tool that is known now.'
              : matched === of
                ? `All ${count(of, 'tool')}`
                : `${matched} of ${count(of, 'tool')}:`}
          </span>
          {#if matched < of}
            {#each hits as hit, i (i)}<span class="badge clip">{hit}</span>{/each}
            {#if matched > hits.length}<span class="muted small">and {matched - hits.length} more</span>{/if}
          {/if}
        </div>
      {/if}
      {#if draft.event === 'PreToolUse' && draft.id !== 'pre-tool-use/protect-home'}
        <Check
          label="Also a guarded client’s own shell, edits and fetches"
          hint={draft.clientTools ? 'They are client_shell, client_read, client_write and client_fetch.' : ''}
          bind:checked={() => draft.clientTools ?? false, (on) => (draft.clientTools = on)}
        />
      {/if}
    </div>
  {/if}
  <div class="pair">
    <SelectField label="For" options={[['', 'Every client'], ...asOptions(clients)]} bind:value={draft.client} />
    <TextField
      label="In the project"
      mono
      placeholder="Any, or a folder like ~/shop"
      error={editing.errorAt('project')}
      bind:value={draft.project}
    />
  </div>
  {#if isRule}
    {#key editing.original}<RuleCondition error={errorAt('when')} bind:when={draft.when} />{/key}
    <div class="pair">
      <SelectField
        label="Then"
        options={[
          ['deny', 'Deny the call'],
          ['ask', 'Ask me first'],
          ['redact', 'Hide secrets in the result'],
        ]}
        bind:value={() => draft.decision ?? '', setDecision}
      />
      <TextField
        label="Reason"
        placeholder={draft.decision === 'ask' ? 'Shown in the prompt' : 'What the model is told'}
        bind:value={draft.reason}
      />
    </div>
  {:else}
    <div class="pair">
      <TextField
        label="Script file"
        mono
        placeholder="None"
        error={editing.errorAt('script')}
        bind:value={() => draft.script, setScript}
      />
      <TextField
        label="Command"
        mono
        hint={draft.args ? `With the arguments ${draft.args.join(' ')}` : ''}
        error={editing.errorAt('command')}
        bind:value={draft.command}
      />
    </div>
    {#if draft.script && draft.text !== undefined}
      <CodeField
        label="Script"
        file={draft.script}
        height={190}
        hint={draft.loaded === undefined
          ? 'It speaks Claude Code’s hook protocol.'
          : 'This file exists, and is shown as it is. Other hooks may run it too.'}
        bind:value={draft.text}
      />
    {/if}
    <div class="pair">
      <TextField
        label="Time limit (s)"
        type="number"
        min="0"
        placeholder="60"
        error={editing.errorAt('timeout')}
        bind:value={() => draft.timeout || null, (seconds) => (draft.timeout = seconds ?? 0)}
      />
      {#if concernsTools}
        {const before = $derived(draft.event === 'PreToolUse')}
        <SelectField
          label="If the hook itself fails"
          options={[
            ['block', before ? 'Deny the call' : 'Withhold the result'],
            ['allow', 'Carry on without it'],
          ]}
          bind:value={
            () => draft.onFailure || preview.value?.onFailure || 'block', (choice) => (draft.onFailure = choice)
          }
        />
      {/if}
    </div>
  {/if}
  {#if isRule && draft.event === 'PreToolUse' && !preview.value?.problem}<Rehearsal
      spec={toDraft(draft).spec}
      {recording}
    />{/if}
  {#each preview.value?.advice ?? [] as advice, i (i)}<ProblemNotice tone="warn" problem={advice} />{/each}
  {#if draft.except.length > 0}
    <div class="row wraps">
      <strong class="small">Always allowed</strong>
      {#each draft.except as tool, i (i)}
        <button type="button" class="small" aria-label="Stop skipping {tool}" onclick={() => draft.except.splice(i, 1)}>
          {tool} ✕
        </button>
      {/each}
    </div>
  {/if}
</Dialog>

<style>
  .hits {
    gap: 4px;
  }
  .hits .badge {
    max-width: 240px;
  }
</style>
