// What a program finds in its global scope, and its event loop. wire.go describes the messages.
// The value of this file starts a program and returns its step function, which is false at the end.
(function runtime() {
  "use strict";
  const { hostSay, hostAsk, hostHasLongInteger, hostDecode, hostEncode } = globalThis;
  for (const name of ["hostSay", "hostAsk", "hostHasLongInteger", "hostDecode", "hostEncode"]) delete globalThis[name];
  const maxInFlight = 8; // MaxInFlight in code.go

  // An integer too big for a double is read as a BigInt, and a BigInt is written as a number.
  const { parse, stringify } = JSON;
  const isRounded = value => Number.isInteger(value) && !Number.isSafeInteger(value);
  JSON.parse = (text, reviver) => {
    text = String(text);
    if (reviver || !hostHasLongInteger(text)) return parse(text, reviver);
    return parse(text, (_, value, { source }) => (isRounded(value) && /^-?\d+$/.test(source) ? BigInt(source) : value));
  };
  BigInt.prototype.toJSON = function () {
    return JSON.rawJSON(this.toString());
  };

  function encodeArguments(args) {
    const text = stringify(args ?? {});
    if (!hostHasLongInteger(text)) return text;
    return stringify(args, (key, value) => {
      if (isRounded(value) && Math.abs(value) < 1e21) {
        throw new RangeError(`${key} has lost digits as a Number: write it as a BigInt, like 9007199254740993n`);
      }
      return value;
    });
  }

  function readable(_, value) {
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Error) return String(value);
    return value instanceof Promise ? "a Promise: await it" : value;
  }

  // A part is parsed when it is first read, since most programs read only one.
  class Result {
    #isJSON;
    #structured;
    #blocks;
    #json;
    #content;
    constructor([, , text, format, structured, blocks]) {
      this.text = text;
      this.#isJSON = format === "json";
      this.#structured = structured;
      this.#blocks = blocks;
    }
    get json() {
      const source = this.#isJSON ? this.text.replace(/^\uFEFF/y, "") : this.#structured;
      return source ? (this.#json ??= JSON.parse(source)) : undefined;
    }
    get content() {
      return (this.#content ??= this.#blocks ? JSON.parse(this.#blocks) : [{ type: "text", text: this.text }]);
    }
    toString() {
      return this.text;
    }
    toJSON() {
      if (this.content.some(block => block.type !== "text")) return this.content;
      return this.#isJSON || !this.text ? (this.json ?? "") : this.text;
    }
  }

  const queued = [];
  const inFlight = new Map();
  let lastId = 0;

  function sendQueued() {
    while (queued.length > 0 && inFlight.size < maxInFlight) {
      const call = queued.shift();
      inFlight.set(call.id, call);
      hostSay("call", call.id, call.name, call.args);
    }
  }

  function callTool(name, args) {
    const error = new Error(); // made here, so that its stack has the line of the call
    return new Promise((resolve, reject) => {
      queued.push({ id: String(++lastId), name, args: encodeArguments(args), resolve, reject, error });
      sendQueued();
    });
  }

  function settle(reply) {
    const [kind, id, text] = reply;
    const call = inFlight.get(id);
    inFlight.delete(id);
    if (kind === "answer") call.resolve(new Result(reply));
    else call.reject(Object.assign(call.error, { message: `${call.name}: ${text}` }));
  }

  const timers = new Map();
  const nextTimer = () => [...timers].reduce((a, b) => (a && a[1].due <= b[1].due ? a : b), undefined);
  const show = value => (typeof value === "object" ? stringify(value, readable) : String(value));
  const log = (...values) => hostSay("log", values.map(show).join(" "));

  Object.assign(globalThis, {
    tools: new Proxy(Object.create(null), {
      get(_, name) {
        if (typeof name === "string" && name !== "then" && name !== "toJSON") return args => callTool(name, args);
      },
      ownKeys() {
        throw new TypeError("tools cannot be listed: search with toolfunnel_list_tools");
      },
    }),
    result(handle) {
      const reply = hostAsk("held", String(handle));
      if (reply[0] !== "answer") throw new Error(reply[2]);
      return new Result(reply);
    },
    console: { log, info: log, warn: log, error: log, debug: log },
    setTimeout(callback, delay, ...values) {
      timers.set(++lastId, { due: Date.now() + (Number(delay) || 0), fire: () => callback(...values) });
      return lastId;
    },
    clearTimeout: id => void timers.delete(id),
    atob: text => hostDecode(String(text)),
    btoa: text => hostEncode(String(text)),
  });

  function finish(value) {
    if (value instanceof Result) value = value.toJSON();
    if (value === undefined) hostSay("return");
    else if (typeof value === "string") hostSay("return", "text", value);
    else hostSay("return", "json", stringify(value, readable) ?? stringify(String(value)));
  }

  return (program, args) => {
    let ending;
    globalThis.args = JSON.parse(args);
    program().then(
      value => (ending = { value }),
      error => (ending = { error }),
    );
    return function step() {
      if (ending && "error" in ending) {
        const { error } = ending;
        hostSay("throw", error instanceof Error ? String(error) : show(error), String(error?.stack ?? ""));
        return false;
      }
      sendQueued();
      // Calls that were not awaited still finish, as they would in Node.
      if (ending && inFlight.size === 0) {
        finish(ending.value);
        return false;
      }
      const [id, timer] = nextTimer() ?? [];
      if (inFlight.size === 0 && !timer) throw new Error("the program awaits a promise that nothing will settle");
      const reply = hostAsk("wait", timer ? String(Math.ceil(Math.max(0, timer.due - Date.now()))) : "");
      if (reply[0] === "timer") {
        timers.delete(id);
        timer.fire();
      } else {
        settle(reply);
      }
      return true;
    };
  };
})();
