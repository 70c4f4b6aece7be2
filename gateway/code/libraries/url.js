// URL and URLSearchParams, for addresses with a host in their usual form. Any other form is an error.
(function url() {
  "use strict";
  const escape = (text, unsafe) =>
    text.toWellFormed().replace(unsafe, char => Buffer.from(char).toString("hex").toUpperCase().replace(/../g, "%$&"));
  const formEscape = text => escape(text, /[^\w*.\- ]/gu).replaceAll(" ", "+");
  const formUnescape = text => text.replaceAll("+", " ").replace(/(%[\da-f]{2})+/gi, decodeURIComponent);
  const parseQuery = text =>
    Array.from(text.replace(/^\?/, "").matchAll(/(?=[^&])([^&=]*)=?([^&]*)/g), pair => pair.slice(1).map(formUnescape));

  let follow; // ties the parameters to their URL, which is the truth
  class URLSearchParams {
    #text = "";
    #read = () => this.#text;
    #write = text => (this.#text = text);
    static {
      follow = (params, read, write) => ([params.#read, params.#write] = [read, write]);
    }
    constructor(start = "") {
      if (typeof start === "string") this.#store(parseQuery(start));
      else this.#store(start[Symbol.iterator] ? [...start] : Object.entries(start));
    }
    #store(pairs) {
      this.#write(URLSearchParams.#join(pairs));
    }
    static #join = pairs => pairs.map(pair => pair.map(part => formEscape(String(part))).join("=")).join("&");
    [Symbol.iterator]() {
      return parseQuery(this.#read()).values();
    }
    entries() {
      return this[Symbol.iterator]();
    }
    keys() {
      return Array.from(this, ([name]) => name).values();
    }
    values() {
      return Array.from(this, ([, value]) => value).values();
    }
    forEach(callback) {
      for (const [name, value] of this) callback(value, name, this);
    }
    get size() {
      return [...this].length;
    }
    getAll(name) {
      return [...this].filter(([other]) => other === String(name)).map(([, value]) => value);
    }
    get(name) {
      return this.getAll(name)[0] ?? null;
    }
    has(name, value) {
      return this.getAll(name).some(other => value === undefined || other === String(value));
    }
    append(name, value) {
      this.#store([...this, [name, value]]);
    }
    delete(name, value) {
      this.#store([...this].filter(pair => pair[0] !== String(name) || (value !== undefined && pair[1] !== String(value))));
    }
    set(name, value) {
      const pairs = [...this];
      const at = pairs.findIndex(([other]) => other === String(name));
      const others = pairs.filter(([other]) => other !== String(name));
      this.#store(others.toSpliced(at < 0 ? pairs.length : at, 0, [name, value]));
    }
    sort() {
      this.#store([...this].sort(([a], [b]) => Number(a > b) - Number(a < b)));
    }
    toString() {
      return URLSearchParams.#join([...this]);
    }
  }

  const defaultPorts = { "http:": "80", "https:": "443", "ws:": "80", "wss:": "443", "ftp:": "21" };
  const absolute = /^([a-z][\w+.-]*:)\/\/(?:([\w.~%-]*)(?::([\w.~%-]*))?@)?([\w.-]*)(?::(\d*))?(\/[^?#]*)?(\?[^#]*)?(#.*)?$/i;
  const oddAddress = /(^|\.)(\d+|0x[\da-f]*)\.?$/i;
  const plainAddress = /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}$/;

  function withoutDots(path) {
    const kept = [];
    const segments = path.slice(1).split("/");
    for (const [i, segment] of segments.entries()) {
      const dots = segment.replace(/%2e/gi, ".");
      if (dots === "..") kept.pop();
      if (dots !== "." && dots !== "..") kept.push(segment);
      else if (i === segments.length - 1) kept.push("");
    }
    return "/" + kept.join("/");
  }

  function resolved(text, base) {
    if (/^[a-z][\w+.-]*:/i.test(text)) return text;
    if (text.startsWith("//")) return base.protocol + text;
    const upToQuery = base.href.replace(/[?#].*/, "");
    if (text === "" || text[0] === "#") return base.href.replace(/#.*/, "") + text;
    if (text[0] === "?") return upToQuery + text;
    const root = upToQuery.slice(0, upToQuery.length - base.pathname.length);
    return root + (text[0] === "/" ? "" : base.pathname.replace(/[^/]*$/, "") || "/") + text;
  }

  function parse(text) {
    const [all, scheme, username = "", password = "", host, digits, path = "", search = "", hash = ""] =
      absolute.exec(text) ?? [];
    const protocol = scheme?.toLowerCase();
    const isWeb = protocol in defaultPorts;
    const port = digits ? String(Number(digits)) : "";
    const isOdd = isWeb && (!host || (oddAddress.test(host) && !plainAddress.test(host)));
    if (!all || isOdd || port > 65535 || /[\\\t\r\n]/.test(text)) {
      throw new TypeError(`Invalid URL, or one in a form that is not supported here: ${text}`);
    }
    return {
      protocol,
      username,
      password,
      hostname: isWeb ? host.toLowerCase() : host,
      port: port === defaultPorts[protocol] ? "" : port,
      pathname: path || isWeb ? withoutDots(escape(path, /[^!-~]|["<>`{}]/gu)) : "",
      search: escape(search, isWeb ? /[^!-~]|["<>']/gu : /[^!-~]|["<>]/gu),
      hash: escape(hash, /[^!-~]|["<>`]/gu),
    };
  }

  function format({ protocol, username, password, hostname, port, pathname, search, hash }) {
    const user = username || password ? `${username}${password && ":" + password}@` : "";
    return `${protocol}//${user}${hostname}${port && ":" + port}${pathname}${search}${hash}`;
  }

  // What each part needs before it is put into an address.
  const marked = (mark, text) => (text === "" || text[0] === mark ? text : mark + text);
  const setters = {
    protocol: text => text.replace(/:?$/, ":"),
    username: encodeURIComponent,
    password: encodeURIComponent,
    hostname: encodeURIComponent,
    port: encodeURIComponent,
    pathname: text => marked("/", escape(text, /[?#]/g)),
    search: text => marked("?", escape(text, /#/g)),
    hash: text => marked("#", text),
  };

  class URL {
    #parts;
    #params = new URLSearchParams();
    static {
      for (const [name, prepare] of Object.entries(setters)) {
        Object.defineProperty(this.prototype, name, {
          get() {
            return ["?", "#"].includes(this.#parts[name]) ? "" : this.#parts[name];
          },
          set(value) {
            this.href = format({ ...this.#parts, [name]: prepare(String(value)) });
          },
        });
      }
    }
    constructor(text, base) {
      this.href = base === undefined ? text : resolved(String(text).trim(), new URL(base));
      follow(this.#params, () => this.search, query => (this.search = query));
    }
    get href() {
      return format(this.#parts);
    }
    set href(text) {
      this.#parts = parse(String(text).trim());
    }
    get host() {
      return this.hostname + (this.port && ":" + this.port);
    }
    set host(_) {
      throw new TypeError("host cannot be set here: set hostname and port");
    }
    get origin() {
      return this.protocol in defaultPorts ? `${this.protocol}//${this.host}` : "null";
    }
    get searchParams() {
      return this.#params;
    }
    toString() {
      return this.href;
    }
    toJSON() {
      return this.href;
    }
  }

  Object.assign(globalThis, { URL, URLSearchParams });
})();
