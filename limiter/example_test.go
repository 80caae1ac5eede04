package limiter_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/limiter"
)

func Example() {
	ctx := context.Background()
	pool := limiter.New[string](limiter.Options{MaxQueue: 100, QueueTimeout: 10 * time.Millisecond})
	pool.Add("gpu0", 1)
	pool.Add("gpu1", 1)

	for range 3 {
		lease, err := pool.Acquire(ctx)
		if errors.Is(err, limiter.ErrQueueTimeout) {
			fmt.Println("too busy")
			continue
		}
		defer lease.Release()
		fmt.Println("running on", lease.Value)
	}
	// Output:
	// running on gpu0
	// running on gpu1
	// too busy
}

// A gate caps one kind of request, and leaves the other slots to the rest.
func ExamplePool_NewGate() {
	pool := limiter.NewSlots(10, limiter.Options{})
	export := limiter.Request{Gate: pool.NewGate(limiter.GateOptions{Limit: 1})}

	for _, req := range []limiter.Request{export, export, {}} {
		lease, err := pool.TryAcquire(req)
		defer lease.Release()
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// limiter: no free slot
	// <nil>
}

func ExampleNewLazy() {
	ctx := context.Background()
	buffers, err := limiter.NewLazy(ctx, limiter.Factory[*bytes.Buffer]{
		Create: func(context.Context) (*bytes.Buffer, error) {
			fmt.Println("create")
			return new(bytes.Buffer), nil
		},
		Reset:       func(b *bytes.Buffer) error { b.Reset(); return nil },
		Destroy:     func(*bytes.Buffer) { fmt.Println("destroy") },
		Max:         8,
		IdleTimeout: time.Minute,
	}, limiter.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer buffers.Close()

	for _, word := range []string{"one", "two"} {
		lease, err := buffers.Acquire(ctx)
		if err != nil {
			fmt.Println(err)
			return
		}
		lease.Value.WriteString(word)
		fmt.Println(lease.Value)
		lease.Release()
	}
	// Output:
	// create
	// one
	// two
	// destroy
}

// Two slots with a minimum duration of 10 ms allow two starts in any 10 ms.
func ExampleWrap() {
	upper := func(_ context.Context, s string) (string, error) { return strings.ToUpper(s), nil }
	paced := limiter.Wrap(limiter.NewSlots(2, limiter.Options{}), upper, limiter.WrapOptions{MinDuration: 10 * time.Millisecond})

	began := time.Now()
	for _, word := range []string{"a", "b", "c"} {
		fmt.Println(paced.Call(context.Background(), word))
	}
	fmt.Println("the third waited:", time.Since(began) >= 10*time.Millisecond)
	// Output:
	// A <nil>
	// B <nil>
	// C <nil>
	// the third waited: true
}

// The loop starts a goroutine only when there is a slot for it.
func ExampleEach() {
	ctx := context.Background()
	pool := limiter.NewSlots(2, limiter.Options{})

	for task, err := range limiter.Each(ctx, pool, slices.Values([]int{1, 2, 3, 4})) {
		if err != nil {
			log.Fatal(err)
		}
		go func() {
			defer task.Release()
			fmt.Println(task.Item * task.Item)
		}()
	}
	if err := pool.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// 1
	// 4
	// 9
	// 16
}

// A consumer takes a message only once it has a slot, and so leaves the rest to others.
func ExamplePool_Leases() {
	messages := make(chan string, 2)
	messages <- "first"
	messages <- "second"
	close(messages)

	for lease, err := range limiter.NewSlots(1, limiter.Options{}).Leases(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		message, ok := <-messages
		if !ok {
			lease.Release()
			break
		}
		go func() {
			defer lease.Release()
			fmt.Println(message)
		}()
	}
	// Output:
	// first
	// second
}
