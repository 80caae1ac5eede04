-- The arguments are the bytes to POST, the number of tenants and that of routes. Each may be 0.
local requests, sent = {}, 0

function init(args)
  local upload, tenants, routes = tonumber(args[1]), tonumber(args[2]), tonumber(args[3])
  if upload > 0 then
    wrk.method = "POST"
    wrk.body = string.rep("x", upload)
  end
  for tenant = 1, tenants do
    wrk.headers["X-Tenant"] = "tenant-" .. tenant
    requests[tenant] = wrk.format(nil, "/r" .. (tenant * 7919 % routes) .. "/small")
  end
  -- Without this function, wrk sends one request again and again, and calls no Lua for it.
  if tenants > 0 then
    request = function()
      sent = sent + 1
      return requests[sent % tenants + 1]
    end
  end
end

function done(summary, latency)
  local e = summary.errors
  print(string.format(
    'report: {"Requests": %.0f, "Bytes": %.0f, "Microseconds": %.0f, "SocketErrors": %.0f, "ErrorStatuses": %.0f, "MedianLatency": %.0f}',
    summary.requests, summary.bytes, summary.duration, e.connect + e.read + e.write + e.timeout, e.status, latency:percentile(50)))
end
