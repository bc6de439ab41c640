import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Takes the first whole command off `text`. */
function parse(text) {
  const header = /^\*(\d+)\r\n/.exec(text);
  if (!header) return undefined;
  const command = [];
  let rest = text.slice(header[0].length);
  while (command.length < Number(header[1])) {
    const size = /^\$(\d+)\r\n/.exec(rest);
    const end = size && size[0].length + Number(size[1]);
    if (!size || rest.length < end + 2) return undefined;
    command.push(rest.slice(size[0].length, end));
    rest = rest.slice(end + 2);
  }
  return { command, rest };
}

/** A proxy for the gateway on `port` that records commands. For one, `instead` may give other text to pass on. */
export async function tap(t, port, instead = () => undefined) {
  const commands = [];
  const server = createServer((client) => {
    const gateway = connect(port, "127.0.0.1");
    let text = "";
    client.on("data", (data) => {
      text += data.toString("latin1");
      for (let next; (next = parse(text)); text = next.rest) {
        commands.push(next.command);
        gateway.write(instead(next.command) ?? text.slice(0, text.length - next.rest.length), "latin1");
      }
    });
    client.on("end", () => gateway.end());
    gateway.pipe(client);
    for (const [one, other] of [[client, gateway], [gateway, client]]) one.on("error", () => other.destroy());
  }).listen(0, "127.0.0.1");
  t.after(() => void server.close());
  await once(server, "listening");
  return { url: `redis://127.0.0.1:${server.address().port}`, commands };
}
