// A 2026-07-28 server whose one tool runs only as a task, which asks a question and ends as its argument says.
const extension = "io.modelcontextprotocol/tasks";
const tasks = new Map();
const question = { method: "elicitation/create", params: { message: "Sure?", requestedSchema: { type: "object" } } };

const methods = {
  "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } }),
  "tools/list": () => ({ tools: [{ name: "job", inputSchema: { type: "object" } }] }),
  "tools/call"({ arguments: { ending }, _meta }) {
    if (!_meta["io.modelcontextprotocol/clientCapabilities"].extensions?.[extension]) {
      throw { code: -32021, message: "Tasks only", data: { requiredCapabilities: { extensions: { [extension]: {} } } } };
    }
    const task = { taskId: `t${tasks.size}`, status: "working", pollIntervalMs: 1 };
    tasks.set(task.taskId, { task, ending });
    return { resultType: "task", ...task };
  },
  "tasks/get"({ taskId }) {
    const { task, ending, answer } = tasks.get(taskId);
    if (!answer) return { ...task, status: "input_required", inputRequests: { sure: question } };
    const result = { content: [{ type: "text", text: `${tasks.size} ${answer}` }] };
    return { ...task, status: ending, ...(ending === "failed" ? { error: { code: 7, message: "No luck" } } : { result }) };
  },
  "tasks/update": ({ taskId, inputResponses }) => ((tasks.get(taskId).answer = inputResponses.sure.action), {}),
  "tasks/cancel": ({ taskId }) => (require("node:fs").appendFileSync(process.argv[2], taskId), {}),
};

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", line => {
    const { id, method, params } = JSON.parse(line);
    const reply = body => id === undefined || console.log(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
    try {
      reply({ result: methods[method](params) });
    } catch (error) {
      reply({ error: error.code ? error : { code: -32601, message: "Method not found" } });
    }
  });
