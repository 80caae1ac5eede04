package jobs

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
)

const (
	// largestInline is the most that is kept in a job's record, and so in memory.
	largestInline = 16 << 10
	// messageSuffix ends the name of every file that is weir's to remove.
	messageSuffix = ".http"
)

var (
	errFull     = errors.New("the store is at WEIR_JOBS_MAX_SIZE")
	errTooLarge = errors.New("a message is larger than WEIR_JOBS_MAX_SIZE")
)

// A message is a stored request or answer. A large one has a file of its own.
type message struct {
	Size     int64  `json:"size"`
	File     string `json:"file,omitzero"`
	Checksum uint32 `json:"crc32,omitzero"` // of the file
	inline   []byte
}

// A shelf keeps the files of messages, and counts the bytes of all.
type shelf struct {
	dir  string
	size int64 // Options.MaxSize
	used atomic.Int64
}

// overfull reports whether answers have taken the store past its size. They may,
// up to twice that, since their work is done. No more jobs are taken meanwhile.
func (s *shelf) overfull() bool { return s.used.Load() > s.size }

// open checks a file in full first: by the end of a reading it would be too late.
func (s *shelf) open(m message) (io.ReadCloser, error) {
	if m.File == "" {
		return io.NopCloser(bytes.NewReader(m.inline)), nil
	}
	file, err := os.Open(filepath.Join(s.dir, m.File))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	sum := crc32.NewIEEE()
	if _, err = io.Copy(sum, io.NewSectionReader(file, 0, m.Size)); err == nil && sum.Sum32() != m.Checksum {
		err = fmt.Errorf("%w: %s fails its checksum", errDamaged, file.Name())
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// remove takes a message that no record names.
func (s *shelf) remove(m message) {
	s.used.Add(-m.Size - overhead)
	if m.File != "" {
		os.Remove(filepath.Join(s.dir, m.File)) // or else the next start does
	}
}

// sweep removes the files that a killed weir left behind.
func (s *shelf) sweep(named map[string]bool) error {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == messageSuffix && !named[name] {
			err = errors.Join(err, os.Remove(filepath.Join(s.dir, name)))
		}
	}
	return err
}

// A draft is a message that is being written. It ends in a record, or in discard.
type draft struct {
	message
	shelf   *shelf
	ceiling int64 // for the shelf's use
	file    *os.File
}

func (s *shelf) draft(ceiling int64) *draft {
	s.used.Add(overhead)
	return &draft{shelf: s, ceiling: ceiling}
}

func (d *draft) Write(p []byte) (n int, err error) {
	d.Size += int64(len(p))
	switch used := d.shelf.used.Add(int64(len(p))); {
	case d.Size > max(d.shelf.size, largestInline):
		return 0, errTooLarge
	case used > d.ceiling:
		return 0, errFull
	case d.Size <= largestInline:
		d.inline = append(d.inline, p...)
		return len(p), nil
	case d.file == nil:
		d.File = rand.Text() + messageSuffix
		if d.file, err = os.OpenFile(filepath.Join(d.shelf.dir, d.File), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return 0, err
		}
		err = d.spill(d.inline)
		d.inline = nil
	}
	return len(p), errors.Join(err, d.spill(p))
}

func (d *draft) spill(p []byte) error {
	d.Checksum = crc32.Update(d.Checksum, crc32.IEEETable, p)
	_, err := d.file.Write(p)
	return err
}

// sync makes the message fit to be named in a record.
func (d *draft) sync() error {
	if d.file == nil {
		return nil
	}
	return errors.Join(d.file.Sync(), d.file.Close(), syncDir(d.shelf.dir))
}

// discard does nothing for a nil draft.
func (d *draft) discard() {
	if d != nil {
		d.file.Close() // which may be nil, or closed
		d.shelf.remove(d.message)
	}
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
