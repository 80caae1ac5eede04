package jobs

import (
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"
)

// The buckets. docs/jobs.md describes the format, and a change to it needs a new formatVersion.
const (
	metaBucket    = "meta"    // formatKey: the version, in decimal
	jobsBucket    = "jobs"    // id: record
	waitingBucket = "waiting" // a bucket for each line, whose keys are the ids of jobs that have not ended
	endedBucket   = "ended"   // keys of a stamp and an id

	formatKey     = "format"
	formatVersion = 1
)

var errNoJob = errors.New("no such job")

// A store is the jobs on the disk. What a method has changed is synced when it
// returns, and one that fails has changed nothing.
type store struct {
	*database
	shelf
}

// tables is the buckets of one transaction.
type tables struct{ jobs, waiting, ended *bolt.Bucket }

func tablesOf(tx *bolt.Tx) tables {
	return tables{tx.Bucket([]byte(jobsBucket)), tx.Bucket([]byte(waitingBucket)), tx.Bucket([]byte(endedBucket))}
}

func (t tables) get(job id) (record, error) {
	value := t.jobs.Get(job[:])
	if value == nil {
		return record{}, errNoJob
	}
	return decode(job, value)
}

// index returns where a job is listed, beside its record.
func (t tables) index(job id, r record) (*bolt.Bucket, []byte) {
	if r.ended() {
		return t.ended, append(stamp(r.Ended), job[:]...)
	}
	return t.waiting.Bucket(r.key()), job[:]
}

func (t tables) put(job id, r record) error {
	if _, err := t.waiting.CreateBucketIfNotExists(r.key()); err != nil {
		return err
	}
	index, key := t.index(job, r)
	t.jobs.FillPercent, index.FillPercent = 0.9, 0.9 // new keys come at the end
	return errors.Join(t.jobs.Put(job[:], r.encode(job)), index.Put(key, nil))
}

func (t tables) delete(job id, r record) error {
	index, key := t.index(job, r)
	return errors.Join(t.jobs.Delete(job[:]), index.Delete(key))
}

func (s *store) get(job id) (r record, err error) {
	err = s.view(func(tx *bolt.Tx) (err error) {
		r, err = tablesOf(tx).get(job)
		return err
	})
	return r, err
}

func (s *store) add(job id, r record) error {
	return s.update(func(tx *bolt.Tx) error { return tablesOf(tx).put(job, r) })
}

// replace gives a job another record, or none for nil, and returns the one that it had.
func (s *store) replace(job id, with *record) (old record, err error) {
	var unread error // which must not fail the others in the commit
	err = s.update(func(tx *bolt.Tx) error {
		t := tablesOf(tx)
		if old, unread = t.get(job); unread != nil {
			return nil
		}
		if err := t.delete(job, old); err != nil || with == nil {
			return err
		}
		return t.put(job, *with)
	})
	if err = errors.Join(err, unread); err == nil && (with == nil || with.ended()) {
		s.remove(old.Message)
	}
	return old, err
}

// waiting calls more with the jobs of a line that have not ended, oldest first, until it reports false.
func (s *store) waiting(line lineName, more func(id) bool) error {
	return s.view(func(tx *bolt.Tx) error {
		if bucket := tablesOf(tx).waiting.Bucket(line.key()); bucket != nil {
			c := bucket.Cursor()
			for key, _ := c.First(); key != nil && more(id(key)); {
				key, _ = c.Next()
			}
		}
		return nil
	})
}

// endedBefore returns up to n jobs.
func (s *store) endedBefore(t time.Time, n int) (jobs []id, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		c := tablesOf(tx).ended.Cursor()
		for key, _ := c.First(); key != nil && len(jobs) < n && unstamp(key).Before(t); key, _ = c.Next() {
			jobs = append(jobs, id(key[stampSize:]))
		}
		return nil
	})
	return jobs, err
}
