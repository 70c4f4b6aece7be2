<script lang="ts">
  import Suggestions from '../history/Suggestions.svelte';
  import { confirm, failure, toast } from '../lib/feedback.svelte.ts';
  import { hookName, list } from '../lib/format.ts';
  import { Hooks, type desktop, type hooks as model } from '../lib/go.ts';
  import { findingsAt, findingsOf } from '../lib/health.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import Empty from '../ui/Empty.svelte';
  import Findings from '../ui/Findings.svelte';
  import Icon from '../ui/Icon.svelte';
  import IconButton from '../ui/IconButton.svelte';
  import Page from '../ui/Page.svelte';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';
  import Switch from '../ui/Switch.svelte';
  import DryRun from './DryRun.svelte';
  import { blankHook, toForm, type HookForm } from './form.ts';
  import HookEditor from './HookEditor.svelte';
  import ImportHooks from './ImportHooks.svelte';

  const { status }: { status: desktop.Status } = $props();
  const hooks = live(['home'], Hooks.List);
  const readyMade = live(['home'], Hooks.ReadyMade);
  let opened = $state.raw<HookForm | undefined>($state.snapshot(place.newHook) as HookForm | undefined);
  place.newHook = undefined;
  let dialog = $state<'dry-run' | 'import'>();

  const stages = [
    {
      title: 'Before a call',
      about: 'Scripts run first, in this order, and then rules. Deny beats ask, which beats allow.',
    },
    { title: 'After a call', about: 'They see the result before the model does, and can change it.' },
    { title: 'On other events', about: '' },
  ];
  const decisions: Record<string, [label: string, tone: string]> = {
    ask: ['Asks', 'warn'],
    deny: ['Denies', 'bad'],
    redact: ['Redacts', 'accent'],
  };
  const stageOf = (spec: model.Spec) =>
    spec.event === 'PreToolUse' ? 0 : spec.event.startsWith('PostToolUse') ? 1 : 2;

  // They may lie far down the list.
  const troubled = $derived([...new Set(findingsAt('hooks').map(({ subject }) => subject))]);
  const reveal = (id: string) => document.getElementById(`hook ${id}`)?.focus();

  const add = () => (opened = { ...blankHook, type: 'rule', decision: 'deny' });
  const edit = (id: string) => Hooks.Draft(id).then((draft) => (opened = toForm(draft)), failure);

  async function remove(id: string) {
    if (
      !(await confirm(
        `Remove ${id}?`,
        'Calls will no longer pass through it. To keep it for later, switch it off instead.',
        'Remove',
      ))
    )
      return;
    await Hooks.Remove(id);
    toast(`Removed ${id}`);
  }
</script>

<Page title="Hooks" about="Your policy, for every call.">
  {#snippet actions()}
    <button onclick={() => (dialog = 'import')}>Import…</button>
    <button onclick={() => (dialog = 'dry-run')}>Dry run</button>
    <button class="primary" onclick={add}><Icon name="add" />New hook</button>
  {/snippet}
  {#if status.refusal && hooks.value?.length === 0}
    <Empty
      icon="alert"
      title="Every call is refused"
      text="No call can be judged until the file named above is corrected."
    />
  {:else if hooks.value?.length === 0}
    <Empty
      icon="hooks"
      title="Every call is allowed"
      text="A rule can deny a call or ask you first, by its tool and its arguments. A script can do anything else, such as taking secrets out of results."
    >
      <button class="primary" onclick={add}>Add a rule</button>
      <button onclick={() => (dialog = 'import')}>Import from Claude Code</button>
    </Empty>
  {/if}
  {#if troubled.length > 0}
    <p class="row wraps" role="status">
      <span class="muted">These need you:</span>
      {#each troubled as id (id)}
        <button class="link" aria-label="Go to {id}" onclick={() => reveal(id)}>{hookName(id)}</button>
      {/each}
    </p>
  {/if}
  <Suggestions />
  {#each stages as stage, at (stage.title)}
    {const rows = $derived(hooks.value?.filter((row) => stageOf(row) === at) ?? [])}
    {#if rows.length > 0}
      <Section {...stage}>
        <ol class="card">
          {#each rows as spec, i (i)}
            {const isRule = $derived(spec.type === 'rule')}
            {const [does, tone] = $derived(
              (isRule && decisions[spec.decision ?? '']) || [isRule ? 'Rule' : 'Script', ''],
            )}
            <li class="stack tight" id="hook {spec.id}" tabindex="-1" aria-label={spec.id}>
              <div class="row hook">
                <Switch on={spec.enabled} label="Enable {spec.id}" set={(on) => Hooks.Enable(spec.id, on)} />
                <div class="grow">
                  <div class="row">
                    <strong class={['clip', { muted: !spec.enabled }]} title={spec.id}>
                      {hookName(spec.id)}
                    </strong>
                    <span class={['badge', spec.enabled && tone]}>{does}</span>
                    {#if at === 2 || spec.event === 'PostToolUseFailure'}<span class="badge">{spec.event}</span>{/if}
                    {#if spec.matcher && spec.matcher !== '*'}<code class="muted clip">{spec.matcher}</code>{/if}
                    {#if spec.client}<span class="badge">for {spec.client}</span>{/if}
                    {#if spec.project}<span class="badge clip" title={spec.project}>in {spec.project}</span>{/if}
                  </div>
                  <p class="muted small wrap">{spec.description || spec.reason || spec.when}</p>
                  {#if !isRule}<p class="muted clip">
                      <code>{[spec.command, ...(spec.args ?? [])].join(' ')}</code>
                    </p>{/if}
                  {#if spec.except?.length}<p class="muted small wrap">Always allows {list(spec.except)}.</p>{/if}
                </div>
                <div>
                  <IconButton icon="edit" label="Edit {spec.id}" onclick={() => edit(spec.id)} />
                  <IconButton icon="remove" label="Remove {spec.id}" onclick={() => remove(spec.id).catch(failure)} />
                </div>
              </div>
              <Findings
                findings={findingsOf('hook', spec.id)}
                remedies={() => [{ label: 'Fix', act: () => edit(spec.id) }]}
              />
            </li>
          {/each}
        </ol>
      </Section>
    {/if}
  {/each}
  {#if readyMade.value?.length}
    <Section title="Ready-made rules" about="Switching one on adds it to your hooks.">
      <div class="card">
        {#each readyMade.value as { id, description } (id)}
          <Setting label={hookName(id)} hint={description} set={(on) => Hooks.Enable(id, on)} />
        {/each}
      </div>
    </Section>
  {/if}
</Page>

{#if opened}<HookEditor {opened} recording={status.history} close={() => (opened = undefined)} />{/if}
{#if dialog === 'dry-run'}<DryRun clients={status.clients} close={() => (dialog = undefined)} />{/if}
{#if dialog === 'import'}<ImportHooks close={() => (dialog = undefined)} />{/if}

<style>
  .hook {
    gap: 14px;
  }
</style>
