<script lang="ts" generics="T extends string | number">
  import { Task, toast } from '../lib/feedback.svelte.ts';
  import Message from '../ui/Message.svelte';
  import Setting from '../ui/Setting.svelte';

  /** A setting that is saved when the person leaves its field. Empty restores the default. */
  interface Props {
    label: string;
    hint?: string;
    placeholder?: string;
    unit?: string;
    error?: string;
    value: T;
    set: (value: T) => Promise<boolean>;
    /** For a setting whose zero is a value of its own, and not its default. */
    restore?: () => Promise<boolean>;
  }
  const { label, hint, placeholder, unit, error, value, set, restore }: Props = $props();
  const id = $props.id();
  const saved = $derived(String(value || (restore ? value : '')));
  let entered = $derived(saved);
  /** What is being typed, which a refresh must not overwrite. */
  let draft = $state<string>();
  const saving = new Task();
  let lastSave: Promise<unknown> = Promise.resolve();
  // That a server is down is shown from its live state, so that the message goes when it comes up.
  const fault = $derived((saving.problem?.code === 'not-serving' ? '' : saving.error) || error);

  function enter() {
    const text = (draft ?? entered).trim();
    entered = text;
    draft = undefined;
    lastSave = lastSave.then(() => saving.run(() => save(text))); // a busy task would drop it
  }

  async function save(text: string) {
    if (typeof value === 'number' && !/^\d{0,9}$/.test(text))
      throw new Error('Type a whole number, or nothing for the default.');
    const changed = await (restore && !text ? restore() : set((typeof value === 'number' ? Number(text) : text) as T));
    if (changed) toast('Saved');
    if (!changed || !text) entered = saved;
  }
</script>

<div>
  <Setting {label} {hint}>
    {#if unit}<span class="muted small">{unit}</span>{/if}
    <input
      class={{ number: typeof value === 'number' }}
      aria-label={label}
      aria-invalid={!!fault}
      aria-describedby={id}
      {placeholder}
      spellcheck="false"
      bind:value={() => draft ?? entered, (text) => (draft = text)}
      onchange={enter}
      onblur={() => (draft = undefined)}
    />
  </Setting>
  {#if fault}<p {id} class="bad small" role="alert"><Message text={fault} /></p>{/if}
</div>

<style>
  div input {
    flex: none;
    width: 190px;
    margin-left: 4px;
  }
  div .number {
    width: 96px;
    text-align: right;
  }
  p {
    margin-top: 4px;
    text-align: right;
  }
</style>
