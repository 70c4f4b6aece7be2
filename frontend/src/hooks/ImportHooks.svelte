<script lang="ts">
  import { Task, toast } from '../lib/feedback.svelte.ts';
  import { count, hookName } from '../lib/format.ts';
  import { App, Hooks, type ops } from '../lib/go.ts';
  import Dialog from '../ui/Dialog.svelte';
  import Message from '../ui/Message.svelte';
  import Notice from '../ui/Notice.svelte';

  const { close }: { close: () => void } = $props();
  let file = $state('');
  let found = $state.raw<ops.HookImport>();
  const fresh = $derived(found?.new ?? []);
  const task = new Task();

  async function read() {
    found = undefined;
    found = await Hooks.ReadClaudeCode(file);
  }

  async function pick() {
    file = (await App.PickFile('Choose a Claude Code settings.json')) || file;
    await read();
  }

  async function bringOver() {
    const { added, notes } = await Hooks.Import(fresh);
    toast(`Imported ${count(added, 'hook')}`, notes);
    close();
  }

  void task.run(read);
</script>

<Dialog
  title="Import from Claude Code"
  width={640}
  action={fresh.length > 0 ? `Import ${count(fresh.length, 'hook')}` : 'Import'}
  disabled={task.busy || fresh.length === 0}
  {close}
  submit={() => task.run(bringOver)}
>
  <p class="muted">Its hooks on MCP tools can guard every client. The file itself is not changed.</p>
  <div class="row">
    <code class="grow">{file || '~/.claude/settings.json'}</code>
    <button type="button" onclick={() => task.run(pick)}>Choose another…</button>
  </div>
  <Notice text={task.error} />
  {#if found}
    <ul class="card">
      {#each fresh as spec, i (i)}
        <li class="row">
          <div class="grow">
            <strong class="wrap">{hookName(spec.id)}</strong>
            <p><code>{[spec.command ?? spec.reason, ...(spec.args ?? [])].join(' ')}</code></p>
            <p class="muted small wrap">{spec.event} · {spec.matcher || 'all tools'}</p>
            {#if !spec.enabled}<p class="warn small">
                That file has disableAllHooks, so it comes over switched off.
              </p>{/if}
          </div>
          <span class={['badge', { good: spec.enabled }]}>{spec.enabled ? 'New' : 'Off'}</span>
        </li>
      {:else}
        <li class="muted">
          {found.known.length > 0 ? 'Its hooks are all here already.' : 'It has no hooks on MCP tools.'}
        </li>
      {/each}
      {#each found.skipped as left, i (i)}
        <li class="row">
          <div class="grow">
            <code>{left.command}</code>
            <p class="muted small"><Message text={left.why} /></p>
          </div>
          <span class={['badge', { warn: left.guards }]}>Left out</span>
        </li>
      {/each}
    </ul>
  {/if}
</Dialog>
