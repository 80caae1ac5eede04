package scaler_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/weir/weir/limiter"
	"github.com/weir/weir/scaler"
)

// A batch runs on as many goroutines as pay off, which nobody has to know.
func ExampleStart() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	pool := limiter.NewSlots(limiter.Unlimited, limiter.Options{})
	tuner := scaler.Start(ctx, pool, scaler.Options{})

	// The service takes 150 calls at once, and fails every hundredth job's first try.
	connections := make(chan struct{}, 150)
	double := func(job, try int) (int, error) {
		connections <- struct{}{}
		defer func() { <-connections }()
		if time.Sleep(3 * time.Millisecond); job%100 == 0 && try == 0 {
			return 0, errors.New("try again")
		}
		return 2 * job, nil
	}

	results := make(chan int)
	work := func(lease limiter.Lease[struct{}], job int) {
		for try := 0; ; try++ {
			if result, err := double(job, try); err == nil {
				// Holding the slot until the result is read keeps the batch from running
				// ahead of its reader. That time is no part of the service time.
				done := time.Now()
				results <- result
				lease.Finish(limiter.Result{Paused: time.Since(done)})
				return
			}
		}
	}
	go func() {
		defer close(results)
		for job := range 100_000 {
			lease, err := pool.Acquire(ctx)
			if err != nil {
				break
			}
			go work(lease, job)
		}
		_ = pool.Wait(context.Background()) // it fails only when its context ends
	}()

	count, sum := 0, 0
	for result := range results {
		count, sum = count+1, sum+result
	}
	fmt.Println(count, "results, which add up to", sum)
	for _, m := range tuner.Snapshot().Throughput {
		fmt.Fprintf(os.Stderr, "%5d at once: %6.0f jobs a second\n", m.Size, m.Rate)
	}
	// Output: 100000 results, which add up to 9999900000
}

func ExampleParseSteps() {
	steps, err := scaler.ParseSteps(" 50, 25%, 100 ")
	fmt.Println(steps, err)
	// Output: 25,50,100 <nil>
}
