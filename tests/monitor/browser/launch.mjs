// Starts a browser that resolves no name and uses no proxy, so that its own services reach nobody.
import process from "node:process";
import puppeteer from "puppeteer-core";

const options = {
  chromium: {
    browser: "chrome",
    pipe: true,
    args: [
      "--no-sandbox", // It does not start as root, nor in most containers.
      "--disable-gpu",
      "--disable-background-networking",
      "--disable-component-update",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  },
  firefox: {
    browser: "firefox",
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.trr.mode": 5, // No DNS over HTTPS either.
      "network.proxy.type": 0,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "dom.push.connection.enabled": false,
      "dom.ipc.processPrelaunch.enabled": false,
      // Firefox cannot be told to change its scheme later, so it is the one that sees the dark page.
      "layout.css.prefers-color-scheme.content-override": 0,
    },
  },
};

// Left to itself, Puppeteer kills only every other browser when this process exits.
const ending = new AbortController();
process.on("exit", () => ending.abort());
process.on("SIGTERM", () => process.exit());

export function launch(name, executablePath) {
  const { signal } = ending;
  return puppeteer.launch({ ...options[name], executablePath, signal, handleSIGTERM: false, timeout: 120_000 });
}
