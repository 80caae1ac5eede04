// Package simulation holds only tests. They run the real scaler and limiter in
// virtual time, against apps and loads drawn at random, and hold them to the
// goals of self-tuning. By default they run a small sample; for the full report:
//
//	go test ./scaler/simulation -v -run Goals -seeds 40 -first 4000 -fastest 1000
//
// Add -trace to see each decision.
package simulation
