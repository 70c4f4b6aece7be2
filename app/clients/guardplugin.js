// ToolFunnel's guard. `toolfunnel clients guard opencode` has written this file, and `unguard` removes it.
import { spawn } from "node:child_process";

const launch = [];

function judge(call) {
  return new Promise((resolve, reject) => {
    const guard = spawn(launch[0], launch.slice(1), { windowsHide: true });
    let answer = "";
    let errors = "";
    guard.stdout.setEncoding("utf8").on("data", (text) => (answer += text));
    guard.stderr.setEncoding("utf8").on("data", (text) => (errors += text));
    guard.stdin.on("error", () => {}); // its exit says more
    // Once ToolFunnel has been uninstalled, calls run again.
    guard.on("error", (error) => (error.code === "ENOENT" ? resolve("") : reject(error)));
    guard.on("close", (code) => (code === 0 ? resolve(answer) : reject(new Error(`ToolFunnel's guard failed. ${errors}`))));
    guard.stdin.end(JSON.stringify(call));
  });
}

export const ToolFunnelGuard = async ({ directory }) => {
  let settings = {};
  return {
    config: async (given) => {
      settings = given;
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const servers = Object.keys(settings.mcp ?? {});
      const answer = await judge({ tool_name: tool, tool_input: args, session_id: sessionID, cwd: directory, mcp_servers: servers });
      if (answer) throw new Error(JSON.parse(answer).reason);
    },
  };
};
