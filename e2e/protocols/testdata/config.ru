# Answers with the length of the request's body.
run ->(env) { [200, {}, [env["rack.input"].read.bytesize.to_s]] }
