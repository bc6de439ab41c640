// Uses the status page for a C++ test, which sends one step at a time: see browsers.h.
// Usage: drive.mjs PORT BROWSER=PROGRAM...
import { createServer } from "node:http";
import process from "node:process";
import { json } from "node:stream/consumers";
import { launch } from "./launch.mjs";
import { Visitor } from "./visitor.mjs";

const [port, ...programs] = process.argv.slice(2);

const visitors = await Promise.all(
  programs.map(async (program) => {
    const [name, path] = program.split("=");
    return Visitor.arrive(name, await launch(name, path));
  }),
);

/** What went wrong in one browser, if anything. */
async function take(visitor, [step, ...parameters]) {
  try {
    await visitor[step](...parameters);
    visitor.hasNoComplaint();
    return "";
  } catch (error) {
    return `${visitor.name}: ${error.message}\n`;
  }
}

createServer(async (request, response) => {
  const step = await json(request);
  const failures = await Promise.all(visitors.map((visitor) => take(visitor, step)));
  response.end(failures.join(""));
}).listen(Number(port), "127.0.0.1", () => process.stdout.write("listening\n"));
