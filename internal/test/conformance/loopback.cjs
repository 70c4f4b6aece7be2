// Preloaded into Node programs that would listen on every interface, to keep
// them on this computer. Giving listen() a host would make it asynchronous,
// which the suite does not expect, so this pins the step below it.
const { prototype } = require('node:net').Server;

const bind = prototype._listen2;
if (!bind) throw new Error('this version of Node cannot be kept on loopback');

prototype._listen2 = function (address, port, family, ...rest) {
  const isTCP = port >= 0;
  return isTCP ? bind.call(this, '127.0.0.1', port, 4, ...rest) : bind.call(this, address, port, family, ...rest);
};
