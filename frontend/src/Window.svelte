<script lang="ts">
  import * as App from '../wailsjs/go/desktop/App';
  import { EventsOn } from '../wailsjs/runtime/runtime';

  let approvals = $state(App.Approvals());
  EventsOn('approvals', () => (approvals = App.Approvals()));
</script>

<h1>ToolFunnel</h1>
{#await approvals then waiting}
  {#each waiting as approval (approval.id)}
    <h2>{approval.client} wants to run {approval.tool}</h2>
    <pre>{approval.arguments}</pre>
    <button onclick={() => App.Answer(approval.id, 'deny')}>Deny</button>
    <button onclick={() => App.Answer(approval.id, 'once')}>Allow once</button>
  {/each}
{/await}
