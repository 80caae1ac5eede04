package config

import "github.com/weir/weir/scaler"

// Each field below is the one declaration of a setting, and each struct is read
// as a section. The tags are:
//
//	env      the name, after the section's prefix
//	default  what unset means. "none" and "auto" leave the field at zero, and may be typed too
//	example  a good value, shown beside a bad one
//	help     one line for `weir help` and docs/settings.md
//	is       "spawned" if it has no meaning for an upstream; "secret" if it is never printed

// adminSettings are all that a subcommand needs to find a running weir.
type adminSettings struct {
	AdminListen Address `env:"ADMIN_LISTEN" default:":9347" example:"127.0.0.1:9347" help:"address for metrics, probes, status and the live page"`
	AdminToken  string  `env:"ADMIN_TOKEN" default:"none" example:"a-long-random-text" is:"secret" help:"bearer token that turns on /abort, /reload and /debug/pprof"`
}

// processSettings hold for the whole of weir.
type processSettings struct {
	Listen         Address   `env:"LISTEN" default:":8080" example:":8000" help:"address for traffic, or unix:PATH; :$PORT if that is set and weir spawns the app"`
	TLSCert        string    `env:"TLS_CERT" default:"none" example:"/tls/tls.crt" help:"PEM file with a certificate chain, which turns on TLS for traffic; read again when it changes"`
	TLSKey         string    `env:"TLS_KEY" default:"none" example:"/tls/tls.key" help:"PEM file with its private key"`
	MaxConnections count     `env:"MAX_CONNECTIONS" default:"auto" example:"10000" help:"clients' connections and HTTP/2 streams at once; auto is what descriptors and memory allow"`
	TrustedProxies ranges    `env:"TRUSTED_PROXIES" default:"loopback" example:"loopback,10.0.0.0/8" help:"peers whose forwarding headers are kept: addresses, ranges, loopback, private or none"`
	DrainDelay     duration  `env:"DRAIN_DELAY" default:"0s" example:"5s" help:"how long to keep accepting after SIGTERM; 5s in Kubernetes"`
	DrainTimeout   period    `env:"DRAIN_TIMEOUT" default:"5m" example:"30s" help:"how long to wait for work to end after that, before it is aborted"`
	Buffer         size      `env:"BUFFER" default:"1Mi" example:"256Ki" help:"the largest body that is buffered, so that a slow client holds no worker"`
	ClientTimeout  period    `env:"CLIENT_TIMEOUT" default:"30s" example:"10s" help:"a client that holds a slot and moves under 1 KiB/s for this long is cut"`
	LogLevel       logLevel  `env:"LOG_LEVEL" default:"info" example:"debug" help:"debug, info, warn or error"`
	LogFormat      logFormat `env:"LOG_FORMAT" default:"auto" example:"json" help:"text or json; auto is text on a terminal"`
	AccessLog      boolean   `env:"ACCESS_LOG" default:"false" example:"true" help:"log a line for every request"`
	Pools          names     `env:"POOLS" default:"none" example:"render,mail" help:"more pools; each takes the pool settings as WEIR_POOL_RENDER_COMMAND and so on"`
	Routes         names     `env:"ROUTES" default:"none" example:"export" help:"named kinds of request, in the order that they match"`

	JobsDir     string  `env:"JOBS_DIR" default:"none" example:"/var/lib/weir/jobs" help:"folder of the job store, which no other weir may use"`
	JobsMatch   matches `env:"JOBS_MATCH" default:"none" example:"POST /reports/" help:"requests that are safe to repeat, and become jobs with Prefer: respond-async"`
	JobsTTL     period  `env:"JOBS_TTL" default:"24h" example:"1h" help:"how long a job's answer is kept"`
	JobsMaxSize size    `env:"JOBS_MAX_SIZE" default:"1Gi" example:"10Gi" help:"stored requests and answers at which new jobs are refused"`
}

// poolSettings describe one set of workers, and the requests that go to it.
type poolSettings struct {
	Upstream    upstreams `env:"UPSTREAM" default:"none" example:"127.0.0.1:3000" help:"apps that are already running: a list of host:port, unix:PATH, or http://, https:// or h2c:// URLs; dns+ before a URL makes each address a worker"`
	Command     command   `env:"COMMAND" default:"none" example:"gunicorn -b 127.0.0.1:{port} app:app" help:"the app to spawn, in place of arguments after --; split into words, and run with no shell"`
	Kind        kind      `env:"KIND" default:"http" example:"exec" help:"http or h2c for a server; exec to run the command once a request; background if it takes no requests"`
	ContentType mediaType `env:"CONTENT_TYPE" default:"application/octet-stream" example:"text/plain" help:"the type of an exec command's output"`
	Match       matches   `env:"MATCH" default:"none" example:"POST /render,img.example.com/" help:"the requests that the pool takes; with none, the default pool takes all that are left"`
	ReadyPath   urlPath   `env:"READY_PATH" default:"none" example:"/healthz" help:"a worker is ready when this path answers 2xx"`

	Concurrency  count    `env:"CONCURRENCY" default:"auto" example:"4" help:"requests at once in each worker"`
	Limit        count    `env:"LIMIT" default:"none" example:"100" help:"requests at once in all workers together"`
	MaxQueue     natural  `env:"MAX_QUEUE" default:"1000" example:"100" help:"requests that may wait; 0 refuses at the limit"`
	QueueTimeout period   `env:"QUEUE_TIMEOUT" default:"30s" example:"2s" help:"the longest wait in the queue"`
	QueueOrder   order    `env:"QUEUE_ORDER" default:"adaptive" example:"fifo" help:"fifo, lifo, or adaptive: fifo until that loses requests, then lifo"`
	MinDuration  duration `env:"MIN_DURATION" default:"0s" example:"1s" help:"a slot stays taken at least this long; needs LIMIT or a fixed CONCURRENCY"`
	Rate         rate     `env:"RATE" default:"none" example:"2.5" help:"starts a second; the excess waits in the queue"`
	Burst        count    `env:"BURST" default:"1" example:"10" help:"starts that may come together under RATE"`

	TenantHeader   headerName `env:"TENANT_HEADER" default:"none" example:"X-Customer" help:"waiting requests take turns by this header's value; those without it are one tenant"`
	TenantLimit    count      `env:"TENANT_LIMIT" default:"none" example:"10" help:"requests at once for each tenant"`
	PriorityHeader headerName `env:"PRIORITY_HEADER" default:"none" example:"Priority" help:"header with an urgency from 0 (first) to 7, as a digit or as u=1; without it, 3"`

	Deadline     period   `env:"DEADLINE" default:"none" example:"10s" help:"the longest that a whole request may take, queue included"`
	Timeout      period   `env:"TIMEOUT" default:"5m" example:"30s" help:"a worker that has not begun to answer by then is hung, and replaced if spawned"`
	OnAbort      onAbort  `env:"ON_ABORT" default:"finish" example:"cancel" help:"when a client leaves: finish the request, cancel it, or kill the worker"`
	Retries      natural  `env:"RETRIES" default:"1" example:"0" help:"how often a request that is safe to repeat is sent again"`
	Release      release  `env:"RELEASE" default:"done" example:"headers" help:"free the slot when the answer is done, at its headers, or before sending"`
	RejectStatus status   `env:"REJECT_STATUS" default:"503" example:"429" help:"the status of a refusal for overload"`
	Bypass       urlPaths `env:"BYPASS" default:"none" example:"/healthz,/metrics" help:"exact paths that skip the queue, for the app's own probes"`

	Workers       count        `env:"WORKERS" default:"auto" example:"4" is:"spawned" help:"a fixed number of workers"`
	MinWorkers    natural      `env:"MIN_WORKERS" default:"1" example:"0" is:"spawned" help:"the fewest workers; 0 stops the last one when idle"`
	MaxWorkers    count        `env:"MAX_WORKERS" default:"auto" example:"16" is:"spawned" help:"the most workers; auto is 8 for each CPU. Never more than fit in memory"`
	ScaleSteps    scaler.Steps `env:"SCALE_STEPS" default:"auto" example:"25,50,100" is:"spawned" help:"worker counts allowed, as percentages of the most: tens, all, log, all-in or a list"`
	ScaleInterval period       `env:"SCALE_INTERVAL" default:"auto" example:"10s" help:"the scaler's shortest measuring period"`
	MaxDuration   period       `env:"MAX_DURATION" default:"none" example:"2s" help:"service time above which the scaler backs off, whatever the throughput"`
	IdleTimeout   period       `env:"IDLE_TIMEOUT" default:"5m" example:"30s" is:"spawned" help:"an unused worker above the minimum stops after this at the latest"`

	StartTimeout period     `env:"START_TIMEOUT" default:"5m" example:"30s" is:"spawned" help:"the longest that a worker may take to become ready"`
	StopSignal   stopSignal `env:"STOP_SIGNAL" default:"TERM" example:"QUIT" is:"spawned" help:"the signal that asks a worker to stop"`
	StopTimeout  period     `env:"STOP_TIMEOUT" default:"10s" example:"30s" is:"spawned" help:"how long a worker has to stop before it is killed"`
	MaxRequests  count      `env:"MAX_REQUESTS" default:"none" example:"10000" is:"spawned" help:"replace a worker after about this many requests"`
	MaxMemory    size       `env:"MAX_MEMORY" default:"none" example:"512Mi" is:"spawned" help:"replace a worker whose process group uses more (PSS); kill it at twice that"`
	MaxAge       period     `env:"MAX_AGE" default:"none" example:"12h" is:"spawned" help:"replace a worker after about this long"`
}

// routeSettings describe one kind of request inside a pool.
type routeSettings struct {
	Match       matches  `env:"MATCH" default:"none" example:"GET /export/" help:"the requests that the route takes: a list of [METHOD ][HOST]/PATH"`
	Pool        string   `env:"POOL" default:"default" example:"render" help:"the pool that serves them"`
	Priority    urgency  `env:"PRIORITY" default:"auto" example:"6" help:"their urgency from 0 (first) to 7, whatever they ask for; auto is as in the pool"`
	Limit       count    `env:"LIMIT" default:"none" example:"2" help:"requests at once on the route"`
	Rate        rate     `env:"RATE" default:"none" example:"0.5" help:"starts a second on the route"`
	MinDuration duration `env:"MIN_DURATION" default:"0s" example:"1s" help:"a request counts against the route's LIMIT at least this long"`
	Deadline    period   `env:"DEADLINE" default:"auto" example:"2m" help:"in place of the pool's DEADLINE"`
	Release     release  `env:"RELEASE" default:"auto" example:"headers" help:"in place of the pool's RELEASE"`
}
