package status

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
)

// Jobs describes a pool's stored requests. It is zero if weir has no job store.
type Jobs struct {
	// Waiting and Running jobs have not ended. Kept ones have, and their answers can be had.
	Waiting int `json:"waiting"`
	Running int `json:"running"`
	Kept    int `json:"kept"`
	// OldestSeconds is the age of the oldest that has not ended.
	OldestSeconds float64 `json:"oldest_seconds"`
	// Succeeded and Failed count those that have ended since weir started.
	Succeeded uint64 `json:"succeeded"`
	Failed    uint64 `json:"failed"`
	// StoreBytes and MaxBytes are the whole store's, which all pools share.
	StoreBytes int64 `json:"store_bytes"`
	MaxBytes   int64 `json:"max_bytes"`
}

func (j Jobs) write(w io.Writer) {
	if j == (Jobs{}) {
		return
	}
	fmt.Fprintf(w, "  jobs\t%d waiting, %d running", j.Waiting, j.Running)
	if j.OldestSeconds > 0 {
		fmt.Fprintf(w, ", the oldest %s old", time.Duration(j.OldestSeconds)*time.Second)
	}
	fmt.Fprintf(w, "; %d succeeded, %d failed\n", j.Succeeded, j.Failed)
	fmt.Fprintf(w, "  job store\t%s of %s, %d answers kept\n", humanize.IBytes(uint64(j.StoreBytes)), humanize.IBytes(uint64(j.MaxBytes)), j.Kept)
}
