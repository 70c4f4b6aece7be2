// Bytes and their encodings: atob, btoa, TextEncoder, TextDecoder and the common part of Node's Buffer.
(function bytes() {
  "use strict";
  const convert = globalThis.hostConvert;
  delete globalThis.hostConvert;
  const named = encoding => String(encoding ?? "utf8").toLowerCase().replace("utf-8", "utf8").replace("binary", "latin1");

  function toBytes(text, encoding, Kind) {
    const latin1 = convert(String(text), named(encoding), "latin1");
    const data = new Kind(latin1.length);
    for (let i = 0; i < latin1.length; i++) data[i] = latin1.charCodeAt(i);
    return data;
  }

  function toText(data, encoding) {
    const chunk = 8192; // a call takes only so many arguments
    const parts = [];
    for (let i = 0; i < data.length; i += chunk) parts.push(String.fromCharCode(...data.subarray(i, i + chunk)));
    return convert(parts.join(""), "latin1", named(encoding));
  }

  class Buffer extends Uint8Array {
    static from(value, encoding) {
      return typeof value === "string" ? toBytes(value, encoding, Buffer) : new Buffer(value);
    }
    static byteLength = (value, encoding) => Buffer.from(value, encoding).length;
    static isBuffer = value => value instanceof Buffer;
    static concat = parts => new Buffer(parts.flatMap(part => [...part]));
    toString(encoding, start, end) {
      return toText(this.subarray(start, end), encoding);
    }
    toJSON() {
      return { type: "Buffer", data: [...this] };
    }
  }
  // Node's versions of these take texts, where those of Uint8Array would give a wrong answer.
  for (const name of ["includes", "indexOf", "lastIndexOf", "fill"]) {
    Buffer.prototype[name] = function (value, ...rest) {
      if (typeof value !== "number") throw new TypeError(`${name} takes only a byte here: use toString() first`);
      return Uint8Array.prototype[name].call(this, value, ...rest);
    };
  }

  class TextEncoder {
    encode = (text = "") => toBytes(text, "utf8", Uint8Array);
  }

  class TextDecoder {
    constructor(encoding, options) {
      if (named(encoding) !== "utf8") throw new RangeError("TextDecoder reads only UTF-8 here");
      this.ignoreBOM = Boolean(options?.ignoreBOM);
    }
    decode(data = new ArrayBuffer()) {
      const isView = ArrayBuffer.isView(data);
      const text = toText(isView ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : new Uint8Array(data));
      return this.ignoreBOM ? text : text.replace(/^\uFEFF/, "");
    }
  }

  const atob = text => convert(String(text), "base64", "latin1");
  const btoa = text => convert(String(text), "latin1", "base64");
  Object.assign(globalThis, { Buffer, TextEncoder, TextDecoder, atob, btoa });
})();
