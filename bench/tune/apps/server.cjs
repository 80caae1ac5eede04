// The Node app of the benchmark. Each request waits for 20 ms, as on a remote
// service, and then holds the event loop for 5 ms of CPU time.
const { pbkdf2Sync } = require("node:crypto");
const { createServer } = require("node:http");
const { setTimeout } = require("node:timers/promises");

/** @param {number} microseconds */
function compute(microseconds) {
  const start = process.cpuUsage();
  for (let used = 0; used < microseconds; ) {
    pbkdf2Sync("password", "salt", 500, 32, "sha256");
    const { user, system } = process.cpuUsage(start);
    used = user + system;
  }
}

createServer(async (_, response) => {
  await setTimeout(20);
  compute(5000);
  response.end("ok");
}).listen(Number(process.argv[2]), "127.0.0.1");
