package limiter_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/limiter"
)

// TestRandomStepsAgreeWithAModel changes a pool one random step at a time. After
// each, it works out from the callers' own records who may run, and requires that
// nobody else has started and that none of those still waits.
func TestRandomStepsAgreeWithAModel(t *testing.T) {
	forSeeds(t, 100, func(t *testing.T, seed uint64) {
		m := newModel(t, seed)
		for range 300 {
			m.step()
			m.check()
		}
		m.requireNoLeak()
	})
}

// tick is the step of the clock. All durations are whole ticks, so that nothing happens unseen.
const tick = time.Second

type model struct {
	t    *testing.T
	rand *rand.Rand
	opts limiter.Options
	pool *limiter.Pool[int]

	now       time.Duration
	own       *modelGate // the pool's limit and rate
	gates     []*modelGate
	resources []*modelResource
	learned   int
	requests  []*modelRequest
}

type modelGate struct {
	limiter.GateOptions
	gate   *limiter.Gate
	tokens float64
}

type modelResource struct {
	*limiter.Resource[int]
	slots   int
	drained <-chan struct{}
}

type modelRequest struct {
	*caller[int]
	limiter.Request
	gate                            *modelGate
	arrived, started                time.Duration
	began, isIdle, detached, isOver bool
}

func (r *modelRequest) queued() bool  { return !r.done.Load() }
func (r *modelRequest) leased() bool  { return r.began && !r.isOver }
func (r *modelRequest) working() bool { return r.leased() && !r.detached }

func pick[E any](r *rand.Rand, from ...E) E { return from[r.IntN(len(from))] }

func newModel(t *testing.T, seed uint64) *model {
	r := rand.New(rand.NewPCG(seed, 0))
	m := &model{t: t, rand: r, opts: limiter.Options{
		Limit: pick(r, 0, 0, 2, 5), Rate: pick(r, 0, 0, 0, 1.0), Burst: 1 + r.IntN(4),
		MinDuration: pick(r, 0, 0, 2*tick), TenantLimit: pick(r, 0, 1, 3),
		MaxQueue: pick(r, 0, 0, 3, 10, limiter.NoQueue), QueueTimeout: pick(r, 0, 4*tick),
		Order: pick(r, limiter.Adaptive, limiter.FIFO, limiter.LIFO),
	}}
	m.pool = limiter.New[int](m.opts)
	m.own = &modelGate{GateOptions: limiter.GateOptions{Rate: m.opts.Rate, Burst: m.opts.Burst}, tokens: float64(m.opts.Burst)}
	m.gates = []*modelGate{{}}
	for range 2 {
		opts := limiter.GateOptions{Limit: r.IntN(3), Rate: pick(r, 0, 0.5), Burst: 2, MinDuration: pick(r, 0, 3*tick)}
		m.gates = append(m.gates, &modelGate{opts, m.pool.NewGate(opts), 2})
	}
	m.add()
	return m
}

func (m *model) add() {
	slots := 1 + m.rand.IntN(3)
	m.resources = append(m.resources, &modelResource{Resource: m.pool.Add(len(m.resources), slots), slots: slots})
}

func (m *model) arrive() {
	r := &modelRequest{gate: pick(m.rand, m.gates...), arrived: m.now}
	r.Request = limiter.Request{
		Priority: m.rand.IntN(2), Tenant: pick(m.rand, "a", "b", "c"), Gate: r.gate.gate, MinDuration: pick(m.rand, 0, 0, 0, 3*tick),
	}
	r.caller = call(m.t, m.pool, r.Request)
	r.MinDuration = max(r.MinDuration, m.opts.MinDuration)
	m.requests = append(m.requests, r)
}

// one returns one of the requests that match, or else a stand-in that the pool never saw.
func (m *model) one(match func(*modelRequest) bool) *modelRequest {
	if matches := m.where(match); len(matches) > 0 {
		return pick(m.rand, matches...)
	}
	return &modelRequest{caller: &caller[int]{cancel: func(error) {}}}
}

func (m *model) where(match func(*modelRequest) bool) (matches []*modelRequest) {
	for _, r := range m.requests {
		if match(r) {
			matches = append(matches, r)
		}
	}
	return matches
}

func (m *model) step() {
	holder, resource := m.one((*modelRequest).leased), pick(m.rand, m.resources...)
	switch n := m.rand.IntN(100); {
	case n < 35:
		m.arrive()
	case n < 60:
		holder.isOver = true
		holder.Finish(limiter.Result{Abandoned: n < 40})
	case n < 75:
		m.advance()
	case n < 81:
		m.one((*modelRequest).queued).cancel(nil)
	case n < 84:
		holder.detached = true
		holder.Detach()
	case n < 88:
		holder.isIdle = !holder.isIdle
		holder.SetIdle(holder.isIdle)
	case n < 93:
		slots := m.rand.IntN(5)
		if resource.Resize(slots); resource.drained == nil {
			resource.slots = slots
		}
	case n < 95:
		m.add()
	case n < 97:
		resource.slots, resource.drained = 0, resource.Drain()
	case n < 99:
		m.learned = m.rand.IntN(5)
		m.pool.SetLearnedLimit(m.learned)
	default:
		m.pool.Abort(nil)
		synctest.Wait()
		require.Empty(m.t, m.where(func(r *modelRequest) bool { return r.queued() || r.leased() && r.ctx.Err() == nil }))
	}
}

func (m *model) advance() {
	m.now += tick
	for _, g := range append([]*modelGate{m.own}, m.gates...) {
		g.tokens = min(g.tokens+g.Rate*tick.Seconds(), float64(g.Burst))
	}
	pass(tick)
}

// room returns how many more like r the tightest limit lets run on a resource.
// It is negative if a limit has been passed.
func (m *model) room(r *modelRequest, resource int) int {
	var slots, tenant, gate, busy, onResource int
	for _, other := range m.requests {
		holds := func(minimum time.Duration) bool {
			return other.working() || other.began && m.now < other.started+minimum
		}
		slot := holds(other.MinDuration)
		slots += count(slot)
		onResource += count(slot && other.Value == resource)
		tenant += count(slot && other.Tenant == r.Tenant)
		gate += count(other.gate == r.gate && holds(r.gate.MinDuration))
		busy += count(other.working() && !other.isIdle)
	}
	room := m.resources[resource].slots - onResource
	for _, l := range [][2]int{{m.opts.Limit, slots}, {m.opts.TenantLimit, tenant}, {r.gate.Limit, gate}, {m.learned, busy}} {
		if limit, used := l[0], l[1]; limit > 0 {
			room = min(room, limit-used)
		}
	}
	for _, g := range []*modelGate{m.own, r.gate} {
		if g.Rate > 0 {
			room = min(room, int(g.tokens+1)-1) // rounds down from -1 on
		}
	}
	return room
}

// paced reports whether starts within their minimum duration fill all the slots there are now.
func (m *model) paced() bool {
	slots := 0
	for _, r := range m.resources {
		slots += r.slots
	}
	return len(m.where(func(r *modelRequest) bool { return r.began && m.now < r.started+r.MinDuration })) >= slots
}

func (m *model) check() {
	synctest.Wait()
	starters := m.where(func(r *modelRequest) bool { return !r.queued() && r.err == nil && !r.began })
	for _, r := range starters {
		r.began, r.started = true, m.now
		m.own.tokens--
		r.gate.tokens--
	}
	for _, r := range starters {
		require.GreaterOrEqual(m.t, m.room(r, r.Value), 0, "over a limit")
	}

	waiters := m.where((*modelRequest).queued)
	for _, r := range waiters {
		require.NoError(m.t, r.ctx.Err(), "waits though cancelled")
		require.False(m.t, m.opts.QueueTimeout > 0 && m.now-r.arrived >= m.opts.QueueTimeout, "waits past the timeout")
		for i, resource := range m.resources {
			require.False(m.t, resource.slots > 0 && m.room(r, i) > 0 && !m.paced(), "lost wake-up")
		}
	}
	require.False(m.t, m.opts.MaxQueue != 0 && len(waiters) > max(m.opts.MaxQueue, 0), "queue too long")

	leases, stats := m.where((*modelRequest).leased), m.pool.Stats()
	require.Equal(m.t, [2]int{len(waiters), len(leases)}, [2]int{stats.Queued, stats.Leases})
	for i, resource := range m.resources {
		inUse := slices.ContainsFunc(leases, func(r *modelRequest) bool { return r.Value == i })
		require.Equal(m.t, resource.drained != nil && !inUse, closed(resource.drained))
	}
}

// requireNoLeak ends every request, then fills the pool again through each gate and tenant.
func (m *model) requireNoLeak() {
	m.pool.AbortWaiters(nil)
	for _, gate := range m.gates {
		for _, tenant := range []string{"a", "b", "c"} {
			synctest.Wait()
			for _, r := range m.requests {
				r.Release()
			}
			require.NoError(m.t, m.pool.Wait(m.t.Context()))
			for range 5 {
				m.advance()
			}
			m.requests = nil
			for range 6 {
				req := limiter.Request{Tenant: tenant, Gate: gate.gate, MinDuration: m.opts.MinDuration}
				m.requests = append(m.requests, &modelRequest{caller: call(m.t, m.pool, req), Request: req, gate: gate, arrived: m.now})
				m.check()
			}
			m.pool.AbortWaiters(nil)
		}
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
