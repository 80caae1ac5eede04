// Waits as many milliseconds as the query says, then gives its process id.
const http = require("node:http");

/** @type {import("node:http").RequestListener} */
function answer(request, response) {
  const wait = Number(request.url?.split("?")[1] ?? 0);
  setTimeout(() => response.end(String(process.pid)), wait);
}

http.createServer(answer).listen(Number(process.env.PORT), process.env.HOST);
