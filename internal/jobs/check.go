package jobs

import (
	"fmt"
	"strconv"

	bolt "go.etcd.io/bbolt"
)

// check goes through the whole database, and calls visit with each job. Each
// step makes the next one safe to take on a damaged file.
func (s *store) check(tx *bolt.Tx, visit func(record)) error {
	defer s.unmap(tx)
	if err := s.checkPages(tx); err != nil {
		return err
	}
	if err := checkFormat(tx); err != nil {
		return err
	}
	if err := s.checkJobs(tx, visit); err != nil {
		return err
	}
	var first error
	for err := range tx.Check() { // on a goroutine of its own, where guard could not catch a fault
		if first == nil {
			first = fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	return first
}

func checkFormat(tx *bolt.Tx) error {
	var version int
	if meta := tx.Bucket([]byte(metaBucket)); meta != nil {
		version, _ = strconv.Atoi(string(meta.Get([]byte(formatKey))))
	}
	switch {
	case version > formatVersion:
		return fmt.Errorf("it has format %d, from a newer weir, and this one reads format %d: run the newer weir", version, formatVersion)
	case version != formatVersion:
		return fmt.Errorf("%w: it states no format", errDamaged)
	}
	return nil
}

// checkJobs reads every record, and checks that the indexes list these jobs and no other.
func (s *store) checkJobs(tx *bolt.Tx, visit func(record)) error {
	t, found := tablesOf(tx), 0
	err := t.jobs.ForEach(func(key, value []byte) error {
		r, err := decode(id(key), value)
		if err != nil {
			return err
		}
		index, want := t.index(id(key), r)
		if got, _ := index.Cursor().Seek(want); string(got) != string(want) {
			return fmt.Errorf("%w: a job is missing from its index", errDamaged)
		}
		visit(r)
		found++
		s.unmapSometimes(tx)
		return nil
	})
	if lines := t.waiting.Stats(); err == nil && found != t.ended.Stats().KeyN+lines.KeyN-(lines.BucketN-1) {
		return fmt.Errorf("%w: a job that is in an index has no record", errDamaged)
	}
	return err
}
