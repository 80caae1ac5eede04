package jobs

import "bytes"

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
