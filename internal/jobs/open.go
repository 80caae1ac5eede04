package jobs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

const (
	databaseName = "jobs.db"
	shelfName    = "messages"
)

// openStore opens or makes the store in dir, checks all of it, and calls visit
// with each job. It changes nothing in a store that it refuses.
func openStore(dir string, maxSize int64, visit func(record)) (*store, error) {
	s := &store{shelf: shelf{dir: filepath.Join(dir, shelfName), size: maxSize}}
	path := filepath.Join(dir, databaseName)
	if err := s.load(path, visit); err != nil {
		return nil, advise(path, err)
	}
	return s, nil
}

func (s *store) load(path string, visit func(record)) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = s.create(path)
	} else if err == nil && info.Size() == 0 { // bbolt would begin anew
		err = fmt.Errorf("%w: it is empty", errDamaged)
	}
	if err != nil {
		return err
	}
	if s.database, err = openDatabase(path); err != nil {
		return err
	}
	files := map[string]bool{}
	err = s.view(func(tx *bolt.Tx) error {
		return s.check(tx, func(r record) {
			files[r.Message.File] = true
			s.used.Add(r.size())
			visit(r)
		})
	})
	if err == nil {
		err = s.sweep(files)
	}
	if err != nil {
		s.bolt.Close()
	}
	return err
}

// create makes the database under another name first, so that neither a kill
// nor a full disk leaves half of one.
func (s *store) create(path string) error {
	scratch := filepath.Join(s.dir, rand.Text()+messageSuffix)
	defer os.Remove(scratch)
	db, err := bolt.Open(scratch, 0o600, nil)
	if err != nil {
		return err
	}
	defer db.Close()
	err = db.Update(func(tx *bolt.Tx) error {
		for _, name := range []string{metaBucket, jobsBucket, waitingBucket, endedBucket} {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return tx.Bucket([]byte(metaBucket)).Put([]byte(formatKey), []byte(strconv.Itoa(formatVersion)))
	})
	if err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace the database of a weir that was quicker.
	if err := os.Link(scratch, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir := filepath.Dir(path)
	return errors.Join(syncDir(dir), syncDir(filepath.Dir(dir)))
}

// advise adds to an error what to do about it.
func advise(path string, err error) error {
	switch {
	case errors.Is(err, errLocked):
		return fmt.Errorf("another weir is using the job store %s: give each its own WEIR_JOBS_DIR", path)
	case errors.Is(err, errDamaged):
		return fmt.Errorf("the job store %s is %w. It was left as it is: restore a copy, or choose another WEIR_JOBS_DIR", path, err)
	}
	return fmt.Errorf("cannot use WEIR_JOBS_DIR for the job store %s: %w", path, err)
}

// noRoom reports whether err comes from a full store or a full disk.
func noRoom(err error) bool {
	for _, full := range []error{errFull, errTooLarge, syscall.ENOSPC, syscall.EDQUOT} {
		if errors.Is(err, full) {
			return true
		}
	}
	return false
}
