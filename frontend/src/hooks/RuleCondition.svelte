<script lang="ts">
  import { untrack } from 'svelte';
  import Icon from '../ui/Icon.svelte';
  import IconButton from '../ui/IconButton.svelte';
  import Message from '../ui/Message.svelte';
  import Segments from '../ui/Segments.svelte';
  import TextField from '../ui/TextField.svelte';
  import { faultIn, placeholders, subjects, testsFor, toConditions, toExpression } from './conditions.ts';
  import type { Condition } from './conditions.ts';

  let { when = $bindable(), error }: { when: string; error: string } = $props();
  let conditions = $state(untrack(() => toConditions(when)));
  const fitsForm = $derived(!!conditions || !!toConditions(when));

  function change(edit: (conditions: Condition[]) => unknown) {
    if (!conditions) return;
    edit(conditions);
    for (const condition of conditions) {
      const tests = testsFor(condition.subject).map(([test]) => test);
      if (!tests.includes(condition.test)) condition.test = tests[0] ?? '';
    }
    when = toExpression(conditions);
  }

  const setter = (condition: Condition, field: keyof Condition) => (value: string) =>
    change(() => (condition[field] = value));
  const setMode = (mode: string) => (conditions = mode === 'form' ? toConditions(when) : undefined);
</script>

<fieldset class="stack tight" aria-label="Condition">
  <div class="row">
    <strong class="grow small">When</strong>
    {#if fitsForm}
      <Segments
        label="Condition as"
        bind:value={() => (conditions ? 'form' : 'expression'), setMode}
        options={[
          ['form', 'Form'],
          ['expression', 'Expression'],
        ]}
      />
    {/if}
  </div>
  {#if conditions}
    {#each conditions as condition, i (condition)}
      <div class="row wraps condition">
        <select
          class="fit subject"
          aria-label="Subject {i + 1}"
          bind:value={() => condition.subject, setter(condition, 'subject')}
        >
          {#each subjects as [subject, label] (subject)}<option value={subject}>{label}</option>{/each}
        </select>
        {#if placeholders[condition.subject]?.argument}
          <input
            class="mono name"
            aria-label="Argument {i + 1}"
            placeholder={placeholders[condition.subject]?.argument}
            spellcheck="false"
            bind:value={() => condition.argument, setter(condition, 'argument')}
          />
        {/if}
        {#if condition.test}
          <select class="fit" aria-label="Test {i + 1}" bind:value={() => condition.test, setter(condition, 'test')}>
            {#each testsFor(condition.subject) as [test, label] (test)}<option value={test}>{label}</option>{/each}
          </select>
          <input
            class="mono value"
            aria-label="Value {i + 1}"
            placeholder={placeholders[condition.subject]?.value ?? 'value'}
            spellcheck="false"
            bind:value={() => condition.value, setter(condition, 'value')}
          />
        {/if}
        <IconButton icon="close" label="Remove condition {i + 1}" onclick={() => change((all) => all.splice(i, 1))} />
      </div>
    {/each}
    <div class="row">
      <button
        type="button"
        onclick={() => change((all) => all.push({ subject: 'argument', argument: '', test: '==', value: '' }))}
      >
        <Icon name="add" />Add a condition
      </button>
      <span class="muted small">
        {conditions.length === 0
          ? 'With none, the rule always applies.'
          : conditions.length > 1
            ? 'All of them must hold.'
            : ''}
      </span>
    </div>
    {#if error}<p class="bad small" role="alert"><Message text={faultIn(conditions) || error} /></p>{/if}
  {:else}
    <TextField
      label="Expression"
      mono
      rows={3}
      placeholder="tool_input.force == true"
      hint="It can read tool_name, tool_input, upstream, annotations, client, profile, subject, project_dir, input_text, has_secret, harm, open_world and untrusted, and call touches, outside, runs, called and calls. One that cannot be evaluated denies."
      {error}
      bind:value={when}
    />
  {/if}
</fieldset>

<style>
  select.fit.subject {
    max-width: none;
  }
  .condition {
    padding: 8px;
    border-radius: 9px;
    background: var(--sunken);
  }
  input.name {
    flex: 0 1 130px;
  }
  input.value {
    flex: 1 1 260px;
  }
</style>
