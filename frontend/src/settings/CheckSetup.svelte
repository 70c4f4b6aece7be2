<script module lang="ts">
  import type { health } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';

  const checking = new Job<{ findings: health.Finding[]; revision: string; wereLive: health.Finding[] }>('check');
</script>

<script lang="ts">
  import { count } from '../lib/format.ts';
  import { App, Settings } from '../lib/go.ts';
  import { current, wayTo } from '../lib/health.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import type { Problem } from '../lib/problem.ts';
  import Findings from '../ui/Findings.svelte';
  import Notice from '../ui/Notice.svelte';
  import Progress from '../ui/Progress.svelte';
  import Setting from '../ui/Setting.svelte';

  const revision = live(['home'], Settings.Revision);
  const isOutdated = $derived(!!revision.value && revision.value !== checking.report?.revision);
  const isAmong = (all: health.Finding[], finding: health.Finding) =>
    all.some(
      ({ kind, subject, problem }) =>
        kind === finding.kind && subject === finding.subject && problem?.code === finding.problem?.code,
    );

  // A fault goes once it is cured. One that only a check can see stays until the setup has changed.
  const found = $derived(checking.report?.findings.filter(({ level }) => level !== 'ok') ?? []);
  const faults = $derived(
    found.filter(
      (fault) => isAmong(current.findings, fault) || !(isOutdated || isAmong(checking.report?.wereLive ?? [], fault)),
    ),
  );

  async function check(job: string) {
    const findings = await Settings.Check(job);
    revision.refresh();
    return { findings, revision: await Settings.Revision(), wereLive: (await App.Status()).findings };
  }

  function remedies(problem: Problem, finding: health.Finding) {
    const act = wayTo(finding);
    return act && !problem.action ? [{ label: 'Show', act }] : [];
  }
</script>

<Setting
  label="Check the setup"
  hint="Looks at every file, tool, hook and client, and starts each upstream once."
  error={checking.error}
>
  {#if checking.busy}
    <button onclick={checking.stop}>Stop</button>
  {:else}
    <button onclick={() => checking.start(check)}>Check</button>
  {/if}
</Setting>
{#if checking.busy}
  <div><Progress job={checking.name} /></div>
{:else if checking.report}
  <div class="stack tight">
    <Findings findings={faults} named {remedies} />
    {#if isOutdated || faults.length < found.length}<Notice
        tone="info"
        text="The setup has changed since this check."
      />{:else if faults.length === 0}<Notice
        tone="good"
        text="All {count(checking.report.findings.length, 'check')} passed."
      />{/if}
  </div>
{/if}
