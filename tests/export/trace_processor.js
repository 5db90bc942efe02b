// Runs Perfetto's trace processor, as built for its web UI, under Node.
// Usage: node trace_processor.js UI_FOLDER <REQUESTS >REPLIES, both as TraceProcessorRpcStream.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], name));

// The bundle expects to be a web worker that requests its code.
const worker = {
  console: new console.Console(process.stderr),
  location: { href: "" },
  importScripts() {},
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    open(_, name) {
      this.response = read(name);
    }
    send() {}
  },
  Uint8Array,
  TextDecoder,
  performance,
  setTimeout,
};
worker.self = worker;
vm.runInNewContext(read("engine_bundle.js").toString(), worker);

setImmediate(() => {
  const replies = [];
  const port = { postMessage: (bytes) => replies.push(bytes) };
  worker.onmessage({ data: port });
  port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) });
  process.stdout.write(Buffer.concat(replies));
});
