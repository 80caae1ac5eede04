// Answers with the length of the request's body, after time to notice a half-close.
require("node:http").createServer((request, response) => {
  let length = 0;
  request.on("data", (piece) => (length += piece.length));
  request.on("end", () => setTimeout(() => response.end(String(length)), 50));
}).listen(process.env.PORT, "127.0.0.1");
