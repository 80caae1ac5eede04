package jobs

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// lockPatience lets a weir that has just been killed finish dying.
const lockPatience = time.Second

var (
	errDamaged = errors.New("damaged")
	errLocked  = errors.New("locked")
)

// A database is a bbolt file whose changes share their syncs, and whose damage
// is an error and no crash.
type database struct {
	bolt *bolt.DB
	file *os.File // bolt's own

	writing sync.Mutex   // held for a commit, so that the next batch fills meanwhile
	reading sync.RWMutex // shared by readers, whose pages may have been freed since they began

	mu   sync.Mutex
	next *batch
}

// A batch is the changes of one commit.
type batch struct {
	changes []func(*bolt.Tx) error
	once    sync.Once
	err     error
}

func openDatabase(path string) (*database, error) {
	db := new(database)
	opts := &bolt.Options{Timeout: lockPatience, NoStatistics: true}
	opts.OpenFile = func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		db.file, err = os.OpenFile(name, flag, mode)
		return db.file, err
	}
	err := guard(func() (err error) {
		db.bolt, err = bolt.Open(path, 0o600, opts)
		return err
	})
	if err == nil {
		return db, nil
	}
	if db.file != nil { // a panic leaves it open, and its mapping would keep it locked
		_ = syscall.Flock(int(db.file.Fd()), syscall.LOCK_UN) // or else bbolt has closed it
		db.file.Close()
	}
	switch _, system := errors.AsType[syscall.Errno](err); {
	case errors.Is(err, bolterrors.ErrTimeout):
		err = errLocked
	case !system && !errors.Is(err, errDamaged):
		err = fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil, err
}

// guard turns into an error the ways in which bbolt meets a page that makes no sense.
func guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return f()
}

func (db *database) view(read func(*bolt.Tx) error) error {
	db.reading.RLock()
	defer db.reading.RUnlock()
	return guard(func() error { return db.bolt.View(read) })
}

// update returns once change is on the disk. It shares a commit, and that
// commit's fate, with all who come while the one before is being synced. Unlike
// bbolt's own Batch, it waits for no timer and runs each change once at most.
func (db *database) update(change func(*bolt.Tx) error) error {
	db.mu.Lock()
	if db.next == nil {
		db.next = new(batch)
	}
	b := db.next
	b.changes = append(b.changes, change)
	db.mu.Unlock()

	b.once.Do(func() {
		db.writing.Lock()
		defer db.writing.Unlock()
		db.mu.Lock()
		db.next = nil
		db.mu.Unlock()
		b.err = guard(func() error { return db.bolt.Update(b.apply) })
	})
	return b.err
}

func (b *batch) apply(tx *bolt.Tx) error {
	for _, change := range b.changes {
		if err := change(tx); err != nil {
			return err
		}
	}
	return nil
}

// scrubStep is how many pages are scrubbed while all else waits.
const scrubStep = 256

// scrub zeroes the free pages in one step's stretch of the file, where bbolt would
// leave deleted requests readable. It returns the page to go on from, or zero at the end.
func (db *database) scrub(from int) (next int, err error) {
	db.writing.Lock()
	defer db.writing.Unlock()
	db.reading.Lock()
	defer db.reading.Unlock()
	err = guard(func() error {
		tx, err := db.bolt.Begin(true) // only a writer may ask which pages are free
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // it fails only if repeated
		defer db.unmap(tx)
		size := db.bolt.Info().PageSize
		page, zeros := make([]byte, size), make([]byte, size)
		for n := from; n < from+scrubStep; n++ {
			info, err := tx.Page(n)
			if info == nil {
				return err
			}
			if info.Type != "free" {
				continue
			}
			if _, err = db.file.ReadAt(page, int64(n*size)); err == nil && !bytes.Equal(page, zeros) {
				_, err = db.file.WriteAt(zeros, int64(n*size))
			}
			if err != nil {
				return err
			}
		}
		next = from + scrubStep
		return nil
	})
	return next, err
}

// unmap hands the pages that have been read back to the kernel's cache, or else
// weir's resident memory would grow to the size of the file. The transaction
// keeps the mapping in place.
func (db *database) unmap(tx *bolt.Tx) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, db.bolt.Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED) // it is only advice
}
