// The fixture's tools, prompts and resources. The suite fixes their names and shapes.
import { setTimeout as pause } from 'node:timers/promises';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==';
const SILENCE = 'UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=';

const text = (value) => ({ type: 'text', text: value });
const image = { type: 'image', mimeType: 'image/png', data: PIXEL };
const embedded = (uri) => ({ type: 'resource', resource: { uri, mimeType: 'text/plain', text: 'Embedded text.' } });
const says = (value) => ({ content: [text(value)] });
const returning = (...content) => ({ run: () => ({ content }) });
const object = (properties) => ({ type: 'object', properties });
const string = { type: 'string' };

const form = (message, properties) => ({ method: 'elicitation/create', params: { message, requestedSchema: object(properties) } });
const sample = (prompt) => ({
  method: 'sampling/createMessage',
  params: { messages: [{ role: 'user', content: text(prompt) }], maxTokens: 100 },
});
const askName = form('What is your name?', { name: string });
const askRoots = { method: 'roots/list', params: {} };
const confirm = form('Go on?', { ok: { type: 'boolean' } });

/** A tool that asks in rounds, and reports the answers. */
const asking = (...rounds) => ({
  async run(args, call) {
    let answers;
    for (const round of rounds) answers = await call.ask(typeof round === 'function' ? round(args, call) : round);
    return says(`state-ok ${JSON.stringify(answers)}`);
  },
});

const stepping = (report, steps) => ({
  async run(_, call) {
    for (const step of steps) {
      call[report](step);
      await pause(50);
    }
    return says('done');
  },
});

const changing = (what, offers) => ({
  run(_, call) {
    offers()[`added_${Object.keys(offers()).length}`] = Object.values(offers())[0];
    call.announce(what);
    return says('changed');
  },
});

const options = ['option1', 'option2', 'option3'];
const titled = ['value1', 'value2', 'value3'].map((value) => ({ const: value, title: value.toUpperCase() }));

export const tools = {
  test_simple_text: returning(text('This is a simple text response for testing.')),
  test_image_content: returning(image),
  test_audio_content: returning({ type: 'audio', mimeType: 'audio/wav', data: SILENCE }),
  test_embedded_resource: returning(embedded('test://embedded-resource')),
  test_multiple_content_types: returning(text('Three kinds:'), image, embedded('test://mixed-content-resource')),
  test_error_handling: { run: () => ({ ...says('This tool always fails.'), isError: true }) },
  test_tool_with_logging: stepping('log', ['started', 'processing', 'completed']),
  test_logging_tool: stepping('log', ['logged']),
  test_tool_with_progress: stepping('progress', [0, 50, 100]),
  test_trigger_tool_change: changing('tools', () => tools),
  test_trigger_prompt_change: changing('prompts', () => prompts),
  test_trigger_resource_update: {
    run(_, call) {
      call.announce('test://watched-resource');
      return says('updated');
    },
  },
  test_header_parameter: { inputSchema: object({ region: { ...string, 'x-mcp-header': 'Region' } }), run: ({ region }) => says(`${region}`) },

  test_sampling: { inputSchema: object({ prompt: string }), ...asking(({ prompt }) => ({ reply: sample(prompt) })) },
  test_elicitation: {
    inputSchema: object({ message: string }),
    ...asking(({ message }) => ({ user: form(message, { username: string, email: string }) })),
  },
  test_elicitation_sep1034_defaults: asking({
    defaults: form('Check these', {
      name: { ...string, default: 'John Doe' },
      age: { type: 'integer', default: 30 },
      score: { type: 'number', default: 95.5 },
      status: { ...string, enum: ['active', 'inactive', 'pending'], default: 'active' },
      verified: { type: 'boolean', default: true },
    }),
  }),
  test_elicitation_sep1330_enums: asking({
    choices: form('Choose', {
      untitledSingle: { ...string, enum: options },
      titledSingle: { ...string, oneOf: titled },
      legacyEnum: { ...string, enum: ['opt1', 'opt2', 'opt3'], enumNames: ['One', 'Two', 'Three'] },
      untitledMulti: { type: 'array', items: { ...string, enum: options } },
      titledMulti: { type: 'array', items: { anyOf: titled } },
    }),
  }),
  test_missing_capability: asking({ reply: sample('Hello') }),
  test_streaming_elicitation: asking({ confirm }),
  test_input_required_result_elicitation: asking({ user_name: askName }),
  test_input_required_result_sampling: asking({ capital_question: sample('What is the capital of France?') }),
  test_input_required_result_list_roots: asking({ client_roots: askRoots }),
  test_input_required_result_request_state: asking({ confirm }),
  test_input_required_result_tampered_state: asking({ confirm }),
  test_input_required_result_multiple_inputs: asking({ user_name: askName, greeting: sample('Greet me'), client_roots: askRoots }),
  test_input_required_result_multi_round: asking({ step1: askName }, { step2: form('Which color?', { color: string }) }),
  test_input_required_result_capabilities: asking((_, call) =>
    Object.fromEntries(Object.entries({ user_name: askName, greeting: sample('Greet me') }).filter(([, question]) => call.can(question))),
  ),
};

const messages = (...contents) => ({ messages: contents.map((content) => ({ role: 'user', content })) });
const required = (...names) => names.map((name) => ({ name, required: true }));

export const prompts = {
  test_simple_prompt: { run: () => messages(text('A simple prompt.')) },
  test_prompt_with_arguments: {
    arguments: required('arg1', 'arg2'),
    run: ({ arg1, arg2 }) => messages(text(`arg1='${arg1}', arg2='${arg2}'`)),
  },
  test_prompt_with_embedded_resource: {
    arguments: required('resourceUri'),
    run: ({ resourceUri }) => messages(embedded(resourceUri), text('Read this.')),
  },
  test_prompt_with_image: { run: () => messages(image, text('Look at this.')) },
  test_input_required_result_prompt: {
    run: async (_, call) => messages(text(JSON.stringify(await call.ask({ user_context: form('Which context?', { context: string }) })))),
  },
};

const contents = {
  'test://static-text': { mimeType: 'text/plain', text: 'Static text.' },
  'test://static-binary': { mimeType: 'image/png', blob: PIXEL },
  'test://watched-resource': { mimeType: 'text/plain', text: 'Watched text.' },
};

export const resources = Object.entries(contents).map(([uri, { mimeType }]) => ({ uri, name: uri.slice(7), description: uri, mimeType }));
export const templates = [{ uriTemplate: 'test://template/{id}/data', name: 'by-id', mimeType: 'application/json' }];

export function readResource(uri) {
  const id = /^test:\/\/template\/([^/]+)\/data$/.exec(uri)?.[1];
  return id ? { mimeType: 'application/json', text: JSON.stringify({ id }) } : contents[uri];
}
