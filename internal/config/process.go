package config

import (
	"crypto/tls"
	"fmt"
	"maps"
)

type process struct {
	processSettings
	section
}

// readProcess fills in the two defaults that depend on where weir runs.
func readProcess(e Environment, spawns bool) (p process) {
	e = maps.Clone(e)
	origins := map[string]string{}
	suggest := func(key, text, origin string) {
		if e.get(prefix+key) == "" {
			e[prefix+key], origins[key] = text, origin
		}
	}
	// Beside an app that is already running, PORT is that app's.
	if port := e.get("PORT"); port != "" && spawns {
		suggest("LISTEN", ":"+port, "from PORT")
	}
	if e.get("KUBERNETES_SERVICE_HOST") != "" {
		suggest("DRAIN_DELAY", "5s", "default in Kubernetes")
	}
	p.processSettings, p.section = read[processSettings](e, prefix)
	for key, origin := range origins {
		p.value(key).Origin = origin
	}
	return p
}

func (p process) rules(admin Address) []rule {
	var unusable error
	if p.TLSCert != "" && p.TLSKey != "" {
		_, unusable = tls.LoadX509KeyPair(p.TLSCert, p.TLSKey)
	}
	return []rule{
		{p.Listen.receives(admin) || admin.receives(p.Listen), "LISTEN", "must differ from $ADMIN_LISTEN"},
		{p.TLSCert != "" && p.TLSKey == "", "TLS_KEY", "is needed with $TLS_CERT"},
		{p.TLSKey != "" && p.TLSCert == "", "TLS_CERT", "is needed with $TLS_KEY"},
		{unusable != nil, "TLS_CERT", fmt.Sprint("is not usable with $TLS_KEY: ", unusable)},
		{p.JobsDir == "" && len(p.JobsMatch) > 0, "JOBS_DIR", "is needed with $JOBS_MATCH"},
		{p.JobsDir == "" && p.changed("JOBS_TTL"), "JOBS_TTL", "has no effect without $JOBS_DIR"},
		{p.JobsDir == "" && p.changed("JOBS_MAX_SIZE"), "JOBS_MAX_SIZE", "has no effect without $JOBS_DIR"},
		{p.JobsMaxSize < 64<<10, "JOBS_MAX_SIZE", "must be at least 64Ki; give a unit"},
	}
}
