package jobs

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"
)

const storedJobs = 200

func open(dir string) (*Queue, error) {
	return Open(Options{Dir: dir, MaxSize: 1 << 30, Pools: []string{"web"}}, slog.New(slog.DiscardHandler))
}

// filledStore returns the path of a database with storedJobs waiting, for a pool that is gone.
func filledStore(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	q, err := open(dir)
	require.NoError(t, err)
	defer q.Close()
	var together errgroup.Group
	for range storedJobs {
		together.Go(func() error {
			return q.store.add(newID(), record{lineName: lineName{"old", "default"}, Message: message{Size: 300, inline: bytes.Repeat([]byte("a"), 300)}})
		})
	}
	require.NoError(t, together.Wait())
	return filepath.Join(dir, databaseName)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

// refusalOf opens a store, and if it is refused, checks that it has not changed.
func refusalOf(t *testing.T, path string) error {
	t.Helper()
	before, stray := read(t, path), filepath.Join(filepath.Dir(path), shelfName, "stray"+messageSuffix)
	require.NoError(t, os.WriteFile(stray, nil, 0o600))
	q, err := open(filepath.Dir(path))
	if err != nil {
		assert.True(t, bytes.Equal(before, read(t, path)), "the database has changed")
		assert.FileExists(t, stray)
		assert.ErrorContains(t, err, path)
		return err
	}
	defer q.Close()
	assert.Equal(t, storedJobs, q.Status("web").Waiting)
	assert.NoFileExists(t, stray)
	return nil
}

func TestASoundStoreIsOpenedAndRidOfWhatAKillLeft(t *testing.T) {
	t.Parallel()
	path := filledStore(t)
	foreign := filepath.Join(filepath.Dir(path), shelfName, "notes.txt")
	require.NoError(t, os.WriteFile(foreign, nil, 0o600))
	assert.NoError(t, refusalOf(t, path))
	assert.FileExists(t, foreign)
}

func TestAStoreThatIsNewerOrInconsistentIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*bolt.Tx) error{
		"format 2, from a newer weir": func(tx *bolt.Tx) error { return tx.Bucket([]byte(metaBucket)).Put([]byte(formatKey), []byte("2")) },
		"states no format":            func(tx *bolt.Tx) error { return tx.DeleteBucket([]byte(metaBucket)) },
		"has no record":               func(tx *bolt.Tx) error { return tablesOf(tx).ended.Put([]byte("a"), nil) },
		"missing from its index": func(tx *bolt.Tx) error {
			c := tablesOf(tx).waiting.Bucket([]byte("old/default")).Cursor()
			c.First()
			return c.Delete()
		},
	} {
		path := filledStore(t)
		db, err := bolt.Open(path, 0, nil)
		require.NoError(t, err)
		require.NoError(t, db.Update(change))
		require.NoError(t, db.Close())
		assert.ErrorContains(t, refusalOf(t, path), want)
	}
}

func TestADamagedStoreIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	path, page := filledStore(t), os.Getpagesize()
	sound := read(t, path)
	for name, content := range map[string][]byte{
		"empty":         nil,
		"text":          []byte("not a database"),
		"long text":     []byte(strings.Repeat("not a database", 10_000)),
		"only its head": sound[:2*page],
		"cut":           sound[:6*page],
		"headless":      append(make([]byte, 2*page), sound[2*page:]...),
		"one letter":    bytes.Replace(sound, []byte("aaaa"), []byte("aaba"), 1),
	} {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		assert.ErrorContains(t, refusalOf(t, path), "is damaged", name)
	}
}

func TestABucketThatHoldsItselfIsRefused(t *testing.T) {
	t.Parallel()
	path, size := filledStore(t), os.Getpagesize()
	db, err := bolt.Open(path, 0, nil)
	require.NoError(t, err)
	var root uint64
	require.NoError(t, db.View(func(tx *bolt.Tx) error {
		root = uint64(tablesOf(tx).waiting.Root())
		return nil
	}))
	require.NoError(t, db.Close())

	content, line := read(t, path), []byte("old/default")
	_, value, found := bytes.Cut(content[int(root)*size:][:size], line)
	require.True(t, found)
	binary.NativeEndian.PutUint64(value, root)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	assert.ErrorContains(t, refusalOf(t, path), "is damaged")
}

func TestNoDamagedPageCrashesWeirOrLosesAJobUnnoticed(t *testing.T) {
	t.Parallel()
	path, page := filledStore(t), os.Getpagesize()
	sound, random, refused := read(t, path), rand.NewChaCha8([32]byte{}), 0
	for at := 2 * page; at < len(sound); at += page {
		for _, spoil := range []func([]byte){
			func(p []byte) { clear(p) },
			func(p []byte) { _, _ = random.Read(p) },
			func(p []byte) { _, _ = random.Read(p[16:]) }, // under a sound header
			func(p []byte) { p[15] = 0x7f },               // endless
			func(p []byte) { copy(p[24:32], p) },          // if it is a branch, its own child
			func(p []byte) { p[39] ^= 1 },                 // if it is a branch, its second key is endless
			func(p []byte) { p[43] ^= 1 },                 // or if it is a leaf
			func(p []byte) { p[random.Uint64()%64] ^= 1 << (random.Uint64() % 8) },
		} {
			content := slices.Clone(sound)
			spoil(content[at : at+page])
			require.NoError(t, os.WriteFile(path, content, 0o600))
			if err := refusalOf(t, path); err != nil {
				assert.ErrorContains(t, err, "is damaged")
				refused++
			}
		}
	}
	assert.Greater(t, refused, 10)
}
