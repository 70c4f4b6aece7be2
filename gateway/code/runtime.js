// What a program finds in its global scope, and its event loop. wire.go describes the messages.
// The value of this file starts a program and returns its step function, which is false at the end.
(function runtime() {
  "use strict";
  const { hostSay, hostAsk, hostHasLongNumber } = globalThis;
  for (const name of ["hostSay", "hostAsk", "hostHasLongNumber"]) delete globalThis[name];
  const maxInFlight = 8; // MaxInFlight in code.go
  const maxSkipped = 600_000; // MaxSleep in code.go

  // An integer too big for a double is read as a BigInt, and a BigInt is written as a number.
  // A decimal too long for one is read as the nearest, and written with the digits that it came with.
  const { parse, stringify, rawJSON } = JSON;
  const isRounded = value => Number.isInteger(value) && !Number.isSafeInteger(value);
  const digitsInPlace = new WeakMap(); // for each object, by key
  const digitsOfValue = new Map(); // only of doubles so long that no other number is likely to be the same
  let hasLongDecimals = false;

  function readExactly(key, value, { source }) {
    if (typeof value !== "number" || source.length <= 15) return value;
    if (/^-?\d+$/.test(source)) return isRounded(value) ? BigInt(source) : value;
    if (source !== String(value)) {
      hasLongDecimals = true;
      if (!digitsInPlace.has(this)) digitsInPlace.set(this, new Map());
      digitsInPlace.get(this).set(key, source);
      if (String(value).length > 15) digitsOfValue.set(value, source);
    }
    return value;
  }

  function writeExactly(key, value) {
    if (typeof value !== "number") return value;
    const inPlace = digitsInPlace.get(this)?.get(key);
    const digits = inPlace && Number(inPlace) === value ? inPlace : digitsOfValue.get(value);
    return digits ? rawJSON(digits) : value;
  }

  JSON.parse = (text, reviver) => {
    text = String(text);
    return parse(text, reviver ?? (hostHasLongNumber(text) ? readExactly : undefined));
  };
  JSON.stringify = (value, replacer, space) =>
    stringify(value, replacer ?? (hasLongDecimals ? writeExactly : undefined), space);
  BigInt.prototype.toJSON = function () {
    return rawJSON(this.toString());
  };

  // It refuses what JSON would turn into something else.
  function writeArgument(key, value) {
    const exact = writeExactly.call(this, key, value);
    const name = key || "the argument";
    if (isRounded(exact) && Math.abs(exact) < 1e21) {
      throw new RangeError(`${name} has lost digits as a Number: write it as a BigInt, like 9007199254740993n`);
    }
    if (typeof exact === "number" && !Number.isFinite(exact)) throw new RangeError(`${name} is ${exact}`);
    if (exact instanceof Promise) throw new TypeError(`${name} is a Promise: await it`);
    if (exact instanceof Map || exact instanceof Set) {
      throw new TypeError(`${name} is a ${exact.constructor.name}: pass an array or a plain object`);
    }
    return exact;
  }

  function encodeArguments(args) {
    const text = stringify(args ?? {});
    const isPlain = !hasLongDecimals && !text.includes("{}") && !text.includes("null") && !hostHasLongNumber(text);
    return isPlain ? text : stringify(args ?? {}, writeArgument);
  }

  function readable(key, value) {
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Error || (typeof value === "number" && !Number.isFinite(value))) return String(value);
    if (value instanceof Promise) return "a Promise: await it";
    return hasLongDecimals ? writeExactly.call(this, key, value) : value;
  }

  // A part is parsed when it is first read, since most programs read only one.
  class Result {
    #sources;
    #parsed = {};
    constructor([, , text, json, structured, content]) {
      this.text = text;
      this.#sources = { json: json === "=" ? text : json, structured, content };
    }
    #read(part) {
      return this.#sources[part] ? (this.#parsed[part] ??= JSON.parse(this.#sources[part])) : undefined;
    }
    get json() {
      return this.#read("json");
    }
    get structuredContent() {
      return this.#read("structured");
    }
    get content() {
      return this.#read("content") ?? [{ type: "text", text: this.text }];
    }
    toString() {
      return this.text;
    }
    // What stands for a result that is returned: its text exactly, unless that is not all.
    get whole() {
      if (this.content.some(block => block.type !== "text")) return this.content;
      return this.text || (this.json ?? "");
    }
    // Within other data, a text that is JSON is data too, if nothing is lost by that.
    toJSON() {
      const { whole, text } = this;
      if (whole !== text || this.#sources.json !== text.replace(/^\uFEFF/, "")) return whole;
      return typeof this.json === "object" || String(this.json) === text.trim() ? this.json : text;
    }
  }

  const queued = [];
  const inFlight = new Map();
  let lastId = 0;

  function sendQueued() {
    if (queued.length > 0) catchUp();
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

  // Once the program has returned, the clock skips to each timer that is left, which is mostly a time-out
  // that was never cleared. If one of them makes a call, that call first waits for the time that was skipped.
  const RealDate = Date;
  const realNow = Date.now;
  let skipped = 0;
  const now = () => realNow() + skipped;

  function skip(milliseconds) {
    skipped += milliseconds;
    if (skipped > maxSkipped) throw new Error("a timer is still set 10 minutes after the program's end: clear it");
    if (globalThis.Date !== RealDate) return;
    RealDate.now = now;
    const construct = (target, parts, kind) => Reflect.construct(target, parts.length > 0 ? parts : [now()], kind);
    globalThis.Date = new Proxy(RealDate, { construct });
  }

  function catchUp() {
    if (skipped > 0) hostAsk("wait", String(skipped));
    skipped = 0;
  }

  const timers = []; // a heap, with the next one first
  const liveTimers = new Set(); // the ids of those that have not been cleared
  const isBefore = (a, b) => b === undefined || a.due < b.due || (a.due === b.due && a.order < b.order);

  function schedule(timer) {
    Object.assign(timer, { due: now() + timer.delay, order: ++lastId });
    let at = timers.length;
    for (; at > 0 && isBefore(timer, timers[(at - 1) >> 1]); at = (at - 1) >> 1) timers[at] = timers[(at - 1) >> 1];
    timers[at] = timer;
  }

  function dropFirstTimer() {
    const last = timers.pop();
    let at = 0;
    for (let child = 1; child < timers.length; child = 2 * at + 1) {
      if (!isBefore(timers[child], timers[child + 1])) child++;
      if (isBefore(last, timers[child])) break;
      timers[at] = timers[child];
      at = child;
    }
    if (timers.length > 0) timers[at] = last;
  }

  function nextTimer() {
    while (timers.length > 0 && !liveTimers.has(timers[0].id)) dropFirstTimer();
    return timers[0];
  }

  function addTimer(repeats, callback, delay, ...values) {
    if (typeof callback !== "function") throw new TypeError("a timer needs a function");
    const id = ++lastId;
    liveTimers.add(id);
    schedule({ id, repeats, delay: Math.max(Number(delay) || 0, repeats ? 1 : 0), run: () => callback(...values) });
    return id;
  }

  function fire(timer) {
    dropFirstTimer();
    if (timer.repeats) schedule(timer);
    else liveTimers.delete(timer.id);
    timer.run();
  }

  const clearTimer = id => void liveTimers.delete(id);

  // rejections.go sets these.
  const unhandled = new Set();
  Object.defineProperties(globalThis, {
    hostRejected: { set: promise => void unhandled.add(promise) },
    hostHandled: { set: promise => void unhandled.delete(promise) },
  });

  function show(value) {
    if (value instanceof Result) return show(value.whole);
    return typeof value === "object" && !(value instanceof Error) ? stringify(value, readable) : String(value);
  }

  const formats = { d: Number, f: parseFloat, i: parseInt, j: JSON.stringify };

  function log(...values) {
    if (typeof values[0] === "string" && values.length > 1) {
      const fill = (mark, kind) => (values.length > 1 ? show((formats[kind] ?? show)(values.splice(1, 1)[0])) : mark);
      values[0] = values[0].replace(/%([sdfijoO%])/g, (mark, kind) => (kind === "%" ? kind : fill(mark, kind)));
    }
    hostSay("log", values.map(show).join(" "));
  }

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
    console: { log, info: log, warn: log, error: log, debug: log, dir: value => log(value), table: rows => log(rows) },
    setTimeout: (...parts) => addTimer(false, ...parts),
    setInterval: (...parts) => addTimer(true, ...parts),
    setImmediate: (callback, ...values) => addTimer(false, callback, 0, ...values),
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
    queueMicrotask: callback => void Promise.resolve().then(() => callback()),
    performance: { now },
  });

  function finish(value) {
    if (value instanceof Result) value = value.whole;
    if (value === undefined) hostSay("return");
    else if (typeof value === "string") hostSay("return", "text", value);
    else if (typeof value === "number" && !Number.isFinite(value)) hostSay("return", "text", String(value));
    else hostSay("return", "json", stringify(value, readable) ?? stringify(String(value)));
  }

  // As in Node, a program ends when nothing is left to wait for, and fails at an error that nothing handles.
  return (program, argsText) => {
    let ending;
    const fail = error => (ending = { error });
    const args = JSON.parse(argsText);
    globalThis.args = args;
    program()
      .then(value => (typeof value === "function" ? value(args) : value))
      .then(value => (ending ??= { value }), fail);
    return function step() {
      if (ending && "error" in ending) {
        const { error } = ending;
        hostSay("throw", show(error), String(error?.stack ?? ""));
        return false;
      }
      if (unhandled.size > 0) {
        const [first] = unhandled;
        first.catch(fail);
        return true;
      }
      sendQueued();
      const timer = nextTimer();
      const delay = Math.ceil(Math.max(0, timer?.due - now()));
      if (inFlight.size > 0 || (delay > 0 && !ending)) {
        const reply = hostAsk("wait", timer ? String(delay) : "");
        if (reply[0] === "timer") fire(timer);
        else settle(reply);
      } else if (timer) {
        if (delay > 0) skip(delay);
        fire(timer);
      } else if (ending) {
        finish(ending.value);
        return false;
      } else {
        throw new Error("the program awaits a promise that nothing will settle");
      }
      return true;
    };
  };
})();
