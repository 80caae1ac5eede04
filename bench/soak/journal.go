package main

import (
	"encoding/binary"
	"io"
	"os"
)

// A journal is one file to which all workers append, so its order is the true
// one, and an entry outlasts the killing of its writer.
type journal struct{ *os.File }

type event uint32

const (
	born   event = iota // a worker has started
	begun               // it has a request's head
	ended               // it is about to answer
	doomed              // it is about to be killed
)

// An entry's size divides a page, so none is written in two parts.
type entry struct {
	Event event
	PID   int32
	ID    int64
}

func openJournal(path string) (journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	return journal{file}, err
}

func (j journal) write(e event, pid, id int) error {
	return binary.Write(j, binary.NativeEndian, entry{e, int32(pid), int64(id)})
}

func (j journal) read() ([]entry, error) {
	info, err := j.Stat()
	if err != nil {
		return nil, err
	}
	entries := make([]entry, info.Size()/int64(binary.Size(entry{})))
	return entries, binary.Read(io.NewSectionReader(j, 0, info.Size()), binary.NativeEndian, entries)
}
