# Waits as many milliseconds as the query says, then gives its process id.
run(lambda do |env|
  sleep env["QUERY_STRING"].to_i / 1000.0
  [200, { "content-type" => "text/plain" }, [Process.pid.to_s]]
end)
