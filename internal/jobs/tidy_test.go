package jobs

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
)

func TestScrubbingErasesTheDeletedJobsAndNoOther(t *testing.T) {
	t.Parallel()
	path := filledStore(t)
	q, err := open(filepath.Dir(path))
	require.NoError(t, err)
	secret := bytes.Repeat([]byte("secret"), 1000)
	r, jobs := record{Message: message{inline: secret}}, make([]id, scrubStep) // so over several steps
	require.NoError(t, q.store.update(func(tx *bolt.Tx) (err error) {
		for i := 0; i < len(jobs) && err == nil; i++ {
			jobs[i] = newID()
			err = tablesOf(tx).put(jobs[i], r)
		}
		return err
	}))
	require.NoError(t, q.store.update(func(tx *bolt.Tx) (err error) {
		for i := 0; i < len(jobs) && err == nil; i++ {
			err = tablesOf(tx).delete(jobs[i], r)
		}
		return err
	}))
	require.Positive(t, bytes.Count(read(t, path), []byte("secret")), "bbolt leaves them")

	q.Close()
	assert.Zero(t, bytes.Count(read(t, path), []byte("secret")))
	assert.NoError(t, refusalOf(t, path))
}
