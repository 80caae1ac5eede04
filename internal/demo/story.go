package demo

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/weir/weir/internal/service"
	"github.com/weir/weir/internal/status"
)

const (
	reportEvery = 2 * time.Second
	row         = "%6s %9s %10s %9s %6s %7s %8s\n"
)

// An act is a stretch of the story in which the world stays the same.
type act struct {
	name, scene string
	share       float64 // of the story's length
	rate        float64 // requests a second
	width       int64   // queries that the database can run at once
	kill        bool    // a worker is killed at the start
}

func acts() []act {
	return []act{
		{name: "Calm", scene: "15 requests a second", share: 0.10, rate: 15, width: 16},
		{name: "Surge", scene: "250 requests a second", share: 0.25, rate: 250, width: 16},
		{name: "Slow database", scene: "it can now run 4 queries at once, not 16, and thrashes on more", share: 0.35, rate: 250, width: 4},
		{name: "Crash", scene: "a worker is killed", share: 0.10, rate: 250, width: 4, kill: true},
		{name: "Calm again", scene: "15 requests a second, and the database has recovered", share: 0.20, rate: 15, width: 16},
	}
}

type story struct {
	weir    *service.Service
	db      *database
	clients *clients
	out     io.Writer

	began, reported time.Time
	crashes         uint64  // that have been reported
	seen            []tally // one for each act that has begun
}

func (s *story) tell(ctx context.Context, length time.Duration) {
	s.began = time.Now()
	s.reported = s.began
	for _, a := range acts() {
		if ctx.Err() == nil {
			s.play(ctx, a, time.Duration(a.share*float64(length)))
		}
	}
	s.clients.requests.Wait()
	s.clients.http.CloseIdleConnections()
	if len(s.seen) > 0 {
		s.seen[len(s.seen)-1].add(s.clients.take())
		s.summarize()
	}
}

func (s *story) play(ctx context.Context, a act, length time.Duration) {
	fmt.Fprintf(s.out, "\n%s: %s.\n", a.name, a.scene)
	fmt.Fprintf(s.out, row, "time", "served/s", "refused/s", "median", "limit", "queued", "workers")
	s.seen = append(s.seen, tally{})
	s.db.width.Store(a.width)
	if a.kill {
		s.kill()
	}

	var arrivals sync.WaitGroup
	defer arrivals.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	arrivals.Go(func() { s.clients.arrive(ctx, a.rate) })

	reports := max(1, length/reportEvery)
	for range reports {
		select {
		case <-time.After(length / reports):
			s.report()
		case <-ctx.Done():
			return
		}
	}
}

func (s *story) kill() {
	workers := s.weir.Status(0).Pools[0].Workers
	if i := slices.IndexFunc(workers, func(w status.Worker) bool { return w.State == "ready" && w.PID > 0 }); i >= 0 {
		_ = syscall.Kill(workers[i].PID, syscall.SIGKILL) // if it has just gone, the story is the same
	}
}

// report prints weir's decisions and what clients saw, since the last report.
func (s *story) report() {
	now, pool, seen := time.Now(), s.weir.Status(0).Pools[0], s.clients.take()
	s.seen[len(s.seen)-1].add(seen)
	for _, d := range pool.Decisions {
		if d.At.After(s.reported) && !d.At.After(now) {
			fmt.Fprintf(s.out, "%6s  weir: %s\n", "", d.Explanation)
		}
	}
	if crashes := pool.Exits["crashed"]; crashes > s.crashes {
		s.crashes = crashes
		fmt.Fprintf(s.out, "%6s  weir: a worker crashed; there are now %d of the %d wanted\n", "", len(pool.Workers), pool.TargetWorkers)
	}
	perSecond := func(n int) string { return fmt.Sprintf("%.0f", float64(n)/now.Sub(s.reported).Seconds()) }
	fmt.Fprintf(s.out, row, fmt.Sprintf("%.0f s", now.Sub(s.began).Seconds()), perSecond(seen.served), perSecond(seen.refused),
		milliseconds(seen.median()), fmt.Sprint(pool.Limit), fmt.Sprint(pool.Queued), fmt.Sprint(len(pool.Workers)))
	s.reported = now
}

func (s *story) summarize() {
	fmt.Fprintf(s.out, "\nWhat clients saw. Refused is a 503 from weir; failed is any other error, or no answer in %s.\n", patience)
	table := tabwriter.NewWriter(s.out, 0, 0, 3, ' ', tabwriter.AlignRight)
	defer table.Flush()
	line := func(name string, t tally) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%s\t\n", name, t.total(), t.served, t.refused, t.failed, milliseconds(t.median()))
	}
	fmt.Fprintln(table, "\trequests\tserved\trefused\tfailed\tmedian\t")
	var all tally
	for i, seen := range s.seen {
		line(acts()[i].name, seen)
		all.add(seen)
	}
	line("In all", all)
}

func milliseconds(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	return fmt.Sprintf("%d ms", d.Milliseconds())
}
