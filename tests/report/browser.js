// node browser.js PAGE [SCREENSHOT] < STEPS: opens a page in headless Chromium, over pipes.
// STEPS is a JSON list of expressions, and of [method, parameters] for the DevTools protocol.
// Prints the expressions' values, the time to the first drawing, and all errors and requests.
const {spawn} = require("child_process");
const fs = require("fs");
const {pathToFileURL} = require("url");

const flags = ["--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-background-networking",
               "--disable-component-update", "--no-first-run", "--user-data-dir=chromium-profile",
               "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1360,1000",
               ...(process.getuid() ? [] : ["--no-sandbox"])];
const chromium = spawn("chromium", flags, {stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"]});
const waiting = new Map(), result = {values: [], errors: [], requests: []};
let received = "", calls = 0, sessionId;

const awaited = key => new Promise(resolve => waiting.set(key, resolve));

async function call(method, params = {}) {
    chromium.stdio[3].write(JSON.stringify({id: ++calls, method, params, sessionId}) + "\0");
    const answer = await awaited(calls);
    if (answer.error || answer.result.exceptionDetails)
        result.errors.push(answer);
    return answer.result;
}

const evaluate = async expression =>
    (await call("Runtime.evaluate", {expression, awaitPromise: true, returnByValue: true})).result.value ?? null;
const drawn = () => evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))");

chromium.stdio[4].setEncoding("utf8").on("data", data => {
    const messages = (received + data).split("\0");
    received = messages.pop();
    for (const message of messages.map(text => JSON.parse(text))) {
        if (["Runtime.exceptionThrown", "Log.entryAdded"].includes(message.method))
            result.errors.push(message.params);
        if (message.method == "Network.requestWillBeSent")
            result.requests.push(message.params.request.url);
        waiting.get(message.id ?? message.method)?.(message);
    }
});

(async () => {
    const {targetId} = await call("Target.createTarget", {url: "about:blank"});
    ({sessionId} = await call("Target.attachToTarget", {targetId, flatten: true}));
    for (const domain of ["Page", "Runtime", "Log", "Network"])
        await call(`${domain}.enable`);
    await drawn();
    await Promise.all([awaited("Page.loadEventFired"), call("Page.navigate", {url: pathToFileURL(process.argv[2]).href})]);
    result.open_ms = await drawn();
    for (const step of JSON.parse(fs.readFileSync(0, "utf8") || "[]")) {
        Array.isArray(step) ? await call(...step) : result.values.push(await evaluate(step));
        await drawn();
    }
    if (process.argv[3]) {
        const {cssContentSize} = await call("Page.getLayoutMetrics");
        const {data} = await call("Page.captureScreenshot", {captureBeyondViewport: true, clip: {...cssContentSize, scale: 1}});
        fs.writeFileSync(process.argv[3], data, "base64");
    }
    console.log(JSON.stringify(result));
    sessionId = undefined;
    call("Browser.close");
})();
