// Preloaded into Node programs that would listen on every interface, to keep
// them on this computer.
const net = require('node:net');

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (first, ...rest) {
  if (typeof first === 'object') {
    return listen.call(this, first.path ? first : { ...first, host: '127.0.0.1' }, ...rest);
  }
  if (Number.isNaN(Number(first))) return listen.call(this, first, ...rest);
  return listen.call(this, first, '127.0.0.1', ...rest.filter((arg) => typeof arg === 'function'));
};
