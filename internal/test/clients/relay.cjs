// Runs a client inside its own network, and passes one port there to the socket of the mock model.
const net = require("node:net");
const { spawn } = require("node:child_process");
const [port, socket, program, ...args] = process.argv.slice(1);

net
  .createServer(inside => {
    const outside = net.connect(socket);
    inside.on("error", () => outside.destroy()).pipe(outside);
    outside.on("error", () => inside.destroy()).pipe(inside);
  })
  .listen(Number(port), "127.0.0.1", () => {
    spawn(program, args, { stdio: ["ignore", "inherit", "inherit"] }).on("exit", code => process.exit(code ?? 1));
  });
