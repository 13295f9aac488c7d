// Serves as a proxy on loopback, and prints what Node's fetch and curl ask it for.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { promisify } from "node:util";

const proxy = createServer((request, response) => response.end(request.url));
proxy.on("connect", (request, socket) => {
  const url = `http://${request.url.replace(":80", "")}/`;
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  socket.once("data", () => socket.end(`HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n${url}`));
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

const env = {
  PATH: process.env.PATH,
  NODE_USE_ENV_PROXY: "1",
  http_proxy: `http://127.0.0.1:${proxy.address().port}`,
};
const url = "http://arxiv.invalid/";
for (const [program, ...rest] of [
  ["node", "-e", `fetch("${url}").then((answer) => answer.text()).then(console.log)`],
  ["curl", "--silent", "--fail", url],
]) {
  console.log((await promisify(execFile)(program, rest, { env })).stdout);
}
process.exit();
