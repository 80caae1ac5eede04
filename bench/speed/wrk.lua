-- The one argument is the number of bytes to POST, or 0 for a GET.
function init(args)
  local upload = tonumber(args[1])
  if upload > 0 then
    wrk.method = "POST"
    wrk.body = string.rep("x", upload)
  end
end

function done(summary)
  local e = summary.errors
  print(string.format(
    'report: {"Requests": %.0f, "Bytes": %.0f, "Microseconds": %.0f, "SocketErrors": %.0f, "ErrorStatuses": %.0f}',
    summary.requests, summary.bytes, summary.duration, e.connect + e.read + e.write + e.timeout, e.status))
end
