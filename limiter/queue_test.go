package limiter_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weir/weir/limiter"
)

func TestServingOrder(t *testing.T) {
	t.Parallel()
	type reqs = []limiter.Request
	var plain limiter.Request
	a, b, c := limiter.Request{Tenant: "a"}, limiter.Request{Tenant: "b"}, limiter.Request{Tenant: "c"}
	urgent, bulk := limiter.Request{Priority: -1}, limiter.Request{Priority: 1}
	patient := limiter.Request{Priority: limiter.Background}
	for name, test := range map[string]struct {
		opts limiter.Options
		reqs reqs
		want []int
	}{
		"adaptive begins as FIFO":       {limiter.Options{}, reqs{plain, plain, plain}, []int{0, 1, 2}},
		"LIFO":                          {limiter.Options{Order: limiter.LIFO}, reqs{plain, plain, plain}, []int{2, 1, 0}},
		"priority":                      {limiter.Options{}, reqs{bulk, plain, urgent, plain}, []int{2, 1, 3, 0}},
		"tenants in turn":               {limiter.Options{}, reqs{a, a, a, b, b, c}, []int{0, 3, 5, 1, 4, 2}},
		"tenants in turn, newest first": {limiter.Options{Order: limiter.LIFO}, reqs{a, a, b, b}, []int{1, 3, 0, 2}},
		"one that comes back is oldest": {limiter.Options{}, reqs{plain, {Waited: time.Second}}, []int{1, 0}},
		"no queue":                      {limiter.Options{MaxQueue: limiter.NoQueue}, reqs{urgent}, nil},
		"full FIFO drops the newest":    {limiter.Options{MaxQueue: 2}, reqs{plain, plain, plain}, []int{0, 1}},
		"full LIFO drops the oldest":    {limiter.Options{MaxQueue: 2, Order: limiter.LIFO}, reqs{plain, plain, plain}, []int{2, 1}},
		"full drops the least urgent":   {limiter.Options{MaxQueue: 2}, reqs{bulk, plain, urgent}, []int{2, 1}},
		"background is last, and FIFO":  {limiter.Options{Order: limiter.LIFO}, reqs{patient, patient, bulk}, []int{2, 0, 1}},
		"background takes no room":      {limiter.Options{MaxQueue: 1}, reqs{patient, plain, patient, plain}, []int{1, 0, 2}},
		"background needs no queue":     {limiter.Options{MaxQueue: limiter.NoQueue}, reqs{patient, plain}, []int{0}},
		"background never times out":    {limiter.Options{QueueTimeout: time.Microsecond}, reqs{patient, plain}, []int{0}},
		"full drops the greedy tenant":  {limiter.Options{MaxQueue: 3}, reqs{a, a, a, b}, []int{0, 3, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				assert.Equal(t, test.want, servingOrder(t, limiter.NewSlots(1, test.opts), test.reqs...))
			})
		})
	}
}

func TestOrderHoldsAcrossGates(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{})
		gated := limiter.Request{Gate: pool.NewGate(limiter.GateOptions{Limit: 5})}
		assert.Equal(t, []int{0, 1, 2, 3}, servingOrder(t, pool, gated, gated, limiter.Request{}, gated))
	})
}

func TestATenantHasOneTurnHoweverManyGatesItWaitsAt(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(1, limiter.Options{Order: limiter.LIFO})
		gate := pool.NewGate(limiter.GateOptions{Limit: 5})
		a := limiter.Request{Tenant: "a"}
		order := servingOrder(t, pool, limiter.Request{Tenant: "a", Gate: gate}, limiter.Request{Tenant: "b", Gate: gate}, a, a, a)
		assert.Equal(t, []int{4, 1, 3, 2, 0}, order)
	})
}

func TestTheQueueTimeoutCountsEarlierWaiting(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(0, limiter.Options{QueueTimeout: 3 * time.Second})
		fresh, back := call(t, pool, limiter.Request{}), call(t, pool, limiter.Request{Waited: 2 * time.Second})
		pass(time.Second)
		assert.ErrorIs(t, back.refusal(), limiter.ErrQueueTimeout)
		pass(2*time.Second - 1)
		assert.True(t, fresh.waiting())
		pass(1)
		assert.ErrorIs(t, fresh.refusal(), limiter.ErrQueueTimeout)
		assert.EqualValues(t, 1, pool.Stats().Arrivals)
	})
}

func TestAdaptiveTurnsWhileRequestsAreLost(t *testing.T) {
	t.Parallel()
	type pool = *limiter.Pool[struct{}]
	for name, lose := range map[string]func(*testing.T, pool){
		"timed out": func(t *testing.T, p pool) {
			defer take(t, p).Release()
			call(t, p, limiter.Request{})
			pass(time.Minute)
		},
		"left the queue": func(t *testing.T, p pool) {
			defer take(t, p).Release()
			call(t, p, limiter.Request{}).cancel(nil)
			pass(0)
		},
		"abandoned": func(t *testing.T, p pool) { take(t, p).Finish(limiter.Result{Abandoned: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				p := limiter.NewSlots(1, limiter.Options{QueueTimeout: time.Second})
				order := func() []int { return servingOrder(t, p, make([]limiter.Request, 2)...) }
				lose(t, p)
				assert.Equal(t, []int{0, 1}, order(), "after one loss")
				for range 20 {
					lose(t, p)
				}
				assert.Equal(t, []int{1, 0}, order(), "after many")
				for range 300 {
					take(t, p).Release()
				}
				assert.Equal(t, []int{0, 1}, order(), "once calm")
			})
		})
	}
}

func TestAnAbortIsNoSignOfOverload(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(0, limiter.Options{})
		for range 100 {
			call(t, pool, limiter.Request{})
		}
		pool.AbortWaiters(nil)
		assert.False(t, pool.Stats().NewestFirst)
	})
}

func TestATenantWithMoreSlotsYieldsItsTurn(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := limiter.NewSlots(3, limiter.Options{})
		var flood []*caller[struct{}]
		for range 5 {
			flood = append(flood, call(t, pool, limiter.Request{Tenant: "flood"}))
		}
		quiet := []*caller[struct{}]{call(t, pool, limiter.Request{Tenant: "quiet"}), call(t, pool, limiter.Request{Tenant: "quiet"})}
		flood[0].Release()
		assert.True(t, quiet[0].granted())
		flood[1].Release()
		assert.True(t, flood[3].granted(), "with one slot each, it is the flood's turn")
	})
}
