package jobs

import (
	"encoding/binary"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// A page of bbolt's is a header, then elements, then their keys and values. A
// branch's element is an offset from itself, the key's size, and a child's number
// in 64 bits. A leaf's is flags, an offset, and the key's and the value's sizes;
// if it is a bucket, its value begins with its root's number, or zero for none.
const headerSize, elementSize, bucketFlag = 16, 16, 1

// checkPages finds the damage on which bbolt would use up all memory, or fault
// where nothing can catch it: a page that runs past the file's end, an element
// that runs past its page's, and a branch or bucket that leads back to itself.
func (db *database) checkPages(tx *bolt.Tx) error {
	if info, err := db.file.Stat(); err != nil {
		return err
	} else if info.Size() < tx.Size() {
		return fmt.Errorf("%w: its end is missing", errDamaged)
	}
	parents := make([]int, int(tx.Size())/db.bolt.Info().PageSize)
	for n := 2; n < len(parents); n++ { // the first two have checksums
		page, err := tx.Page(n)
		if err != nil {
			return err
		}
		db.unmapSometimes(tx)
		if page.Type == "free" {
			continue
		}
		sound := n+page.OverflowCount < len(parents)
		if sound && inTree(page.Type) {
			children, inside := db.readElements(n, page.Count, 1+page.OverflowCount, page.Type == "branch")
			sound = inside && adopt(tx, parents, n, children)
		}
		if !sound {
			return fmt.Errorf("%w: page %d makes no sense", errDamaged, n)
		}
		n += page.OverflowCount
	}
	return nil
}

func inTree(pageType string) bool { return pageType == "branch" || pageType == "leaf" }

// readElements reads the count elements of page n, which spans so many pages. It
// returns the pages that they lead to, and whether all keys and values are inside the span.
func (db *database) readElements(n, count, span int, branch bool) (children []uint64, inside bool) {
	size := db.bolt.Info().PageSize
	elements := make([]byte, count*elementSize)
	if _, err := db.file.ReadAt(elements, int64(n*size+headerSize)); err != nil || branch && count == 0 {
		return nil, false
	}
	at := headerSize
	for element := range slices.Chunk(elements, elementSize) {
		word := func(i int) int { return int(binary.NativeEndian.Uint32(element[4*i:])) }
		end := at + word(1) + word(2) + word(3)
		if branch {
			end, children = at+word(0)+word(1), append(children, binary.NativeEndian.Uint64(element[8:]))
		}
		if end > span*size {
			return nil, false
		}
		if !branch && word(0)&bucketFlag != 0 {
			var root [8]byte
			if _, err := db.file.ReadAt(root[:], int64(n*size+end-word(3))); err != nil {
				return nil, false
			}
			if child := binary.NativeEndian.Uint64(root[:]); child != 0 {
				children = append(children, child)
			}
		}
		at += elementSize
	}
	return children, true
}

// adopt notes the children of page n, and reports whether the pages still form trees.
func adopt(tx *bolt.Tx, parents []int, n int, children []uint64) bool {
	const deepest = 64
	for _, child := range children {
		if child >= uint64(len(parents)) || parents[child] != 0 {
			return false
		}
		if page, err := tx.Page(int(child)); err != nil || !inTree(page.Type) {
			return false
		}
		parents[child] = n
	}
	for above, depth := n, 0; above != 0; above, depth = parents[above], depth+1 {
		if depth == deepest {
			return false
		}
	}
	return true
}
