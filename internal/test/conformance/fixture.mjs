// A stdio MCP server with what the conformance suite's server scenarios call.
// Usage: node fixture.mjs modern|legacy. It speaks that one era and no other.
import { createHmac, randomBytes } from 'node:crypto';
import { prompts, readResource, resources, templates, tools } from './offers.mjs';
import { LEGACY, MODERN, connect, failure, reserved } from './lines.mjs';

const modern = process.argv[2] === 'modern';
const serverInfo = { name: 'conformance-fixture', version: '1.0.0' };
const capabilities = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { subscribe: true, listChanged: true },
  logging: {},
  completions: {},
};
const capabilityFor = { 'elicitation/create': 'elicitation', 'sampling/createMessage': 'sampling', 'roots/list': 'roots' };

let handshake;
const subscribed = new Set();
const listeners = new Map();

const stateKey = randomBytes(32);
const seal = (text) => `${text}.${createHmac('sha256', stateKey).update(text).digest('hex')}`;
const sealState = (answers) => seal(Buffer.from(JSON.stringify(answers)).toString('base64url'));
function openState(state) {
  const [text] = state.split('.');
  if (seal(text) !== state) throw failure(-32602, 'requestState fails its integrity check');
  return JSON.parse(Buffer.from(text, 'base64url'));
}

class InputRequired {
  constructor(inputRequests, answers) {
    this.result = { resultType: 'input_required', inputRequests, requestState: sealState(answers) };
  }
}

/** What a tool or prompt may do in the course of a call, in either era. */
function callContext(params) {
  const meta = params._meta ?? {};
  const declared = (modern ? meta[reserved('clientCapabilities')] : handshake.capabilities) ?? {};
  const answers = { ...(params.requestState && openState(params.requestState)), ...params.inputResponses };
  const can = (question) => capabilityFor[question.method] in declared;
  return {
    can,
    announce,
    log(data) {
      if (!modern || meta[reserved('logLevel')]) peer.notify('notifications/message', { level: 'info', data });
    },
    progress(progress) {
      const { progressToken } = meta;
      if (progressToken !== undefined) peer.notify('notifications/progress', { progressToken, progress, total: 100 });
    },
    async ask(questions) {
      const open = Object.entries(questions).filter(([key]) => typeof answers[key] !== 'object' || !answers[key]);
      for (const [key, question] of open) {
        if (modern && !can(question)) {
          throw failure(-32021, 'a capability is missing', { requiredCapabilities: { [capabilityFor[question.method]]: {} } });
        }
        if (!modern) answers[key] = await peer.request(question.method, question.params);
      }
      if (modern && open.length > 0) throw new InputRequired(Object.fromEntries(open), answers);
      return answers;
    },
  };
}

/** Reports a change: of the 'tools' or 'prompts' list, or of the resource at a URI. */
function announce(what) {
  const uri = what.includes(':') ? what : undefined;
  const method = uri ? 'notifications/resources/updated' : `notifications/${what}/list_changed`;
  if (!modern && (!uri || subscribed.has(uri))) peer.notify(method, { uri });
  for (const [id, filter] of listeners) {
    if (uri ? filter.resourceSubscriptions?.includes(uri) : filter[`${what}ListChanged`]) {
      peer.notify(method, { uri, _meta: { [reserved('subscriptionId')]: id } });
    }
  }
}

async function run(offers, params) {
  if (!Object.hasOwn(offers, params.name)) throw failure(-32602, `unknown name ${params.name}`);
  try {
    return await offers[params.name].run(params.arguments ?? {}, callContext(params));
  } catch (thrown) {
    if (thrown instanceof InputRequired) return thrown.result;
    throw thrown;
  }
}

const list = (offers, defaults) => Object.entries(offers).map(([name, offer]) => ({ name, description: name, ...defaults, ...offer }));
const cacheable = (result) => (modern ? { ...result, ttlMs: 0, cacheScope: 'private' } : result);

const methods = {
  'tools/list': () => cacheable({ tools: list(tools, { inputSchema: { type: 'object' } }) }),
  'tools/call': (params) => run(tools, params),
  'prompts/list': () => cacheable({ prompts: list(prompts) }),
  'prompts/get': (params) => run(prompts, params),
  'resources/list': () => cacheable({ resources }),
  'resources/templates/list': () => cacheable({ resourceTemplates: templates }),
  'resources/read': ({ uri }) => {
    const content = readResource(uri);
    if (!content) throw failure(modern ? -32602 : -32002, 'Resource not found', { uri });
    return cacheable({ contents: [{ uri, ...content }] });
  },
  'completion/complete': ({ argument }) => ({ completion: { values: [`${argument.value}-completed`] } }),
};

const modernMethods = {
  'server/discover': () => cacheable({ supportedVersions: [MODERN], capabilities }),
  'subscriptions/listen': ({ notifications }, id) => {
    listeners.set(id, notifications);
    peer.notify('notifications/subscriptions/acknowledged', { notifications, _meta: { [reserved('subscriptionId')]: id } });
    return new Promise(() => {});
  },
};

const legacyMethods = {
  initialize: (params) => {
    handshake = params;
    return { protocolVersion: LEGACY, serverInfo, capabilities };
  },
  ping: () => ({}),
  'logging/setLevel': () => ({}),
  'resources/subscribe': ({ uri }) => {
    subscribed.add(uri);
    return {};
  },
  'resources/unsubscribe': ({ uri }) => {
    subscribed.delete(uri);
    return {};
  },
};

Object.assign(methods, modern ? modernMethods : legacyMethods);

const peer = connect(process.stdin, process.stdout, async (method, params, id) => {
  if (!Object.hasOwn(methods, method)) throw failure(-32601, `Method not found: ${method}`);
  if (modern !== (params._meta?.[reserved('protocolVersion')] === MODERN)) throw failure(-32602, 'this _meta is of the wrong era');
  const result = await methods[method](params, id);
  return modern ? { resultType: 'complete', ...result, _meta: { [reserved('serverInfo')]: serverInfo } } : result;
});
