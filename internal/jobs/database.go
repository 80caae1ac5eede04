package jobs

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// lockPatience lets a weir that has just been killed finish dying.
	lockPatience = time.Second
	// unmapEvery is the readings after which some megabytes of the file are resident.
	unmapEvery = 64
)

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

	uses atomic.Uint64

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

// transact runs f through bbolt's View or Update.
func (db *database) transact(in func(func(*bolt.Tx) error) error, f func(*bolt.Tx) error) error {
	return guard(func() error {
		return in(func(tx *bolt.Tx) error {
			defer db.unmapSometimes(tx)
			return f(tx)
		})
	})
}

func (db *database) view(read func(*bolt.Tx) error) error {
	db.reading.RLock()
	defer db.reading.RUnlock()
	return db.transact(db.bolt.View, read)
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
		b.err = db.transact(db.bolt.Update, b.apply)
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

// unmap hands the pages that have been read back to the kernel's cache, or else
// weir's resident memory would grow to the size of the file. The transaction
// keeps the mapping in place.
func (db *database) unmap(tx *bolt.Tx) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, db.bolt.Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED) // it is only advice
}

// unmapSometimes is called after each small reading.
func (db *database) unmapSometimes(tx *bolt.Tx) {
	if db.uses.Add(1)%unmapEvery == 0 {
		db.unmap(tx)
	}
}
