package jobs

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/weir/weir/proxy"
)

// An id is the moment at which a job came, which keeps the store in order of
// arrival, and then 128 random bits, which make it a secret.
type id [stampSize + 16]byte

const stampSize = 8

func newID() (job id) {
	copy(job[:], stamp(time.Now()))
	rand.Read(job[stampSize:])
	return job
}

func parseID(text string) (job id, ok bool) {
	decoded, err := hex.DecodeString(text)
	copy(job[:], decoded)
	return job, err == nil && len(decoded) == len(job)
}

func (job id) String() string      { return hex.EncodeToString(job[:]) }
func (job id) accepted() time.Time { return unstamp(job[:]) }

// stamp returns bytes that sort as times do.
func stamp(t time.Time) []byte     { return binary.BigEndian.AppendUint64(nil, uint64(t.UnixNano())) }
func unstamp(key []byte) time.Time { return time.Unix(0, int64(binary.BigEndian.Uint64(key))) }

// A record is all that is stored of a job. Its JSON is part of the stored format.
type record struct {
	lineName
	// Origin is erased with the request.
	Origin proxy.Origin `json:"origin,omitzero"`
	// Failures counts the runs that were followed by a retry.
	Failures int       `json:"failures,omitzero"`
	Ended    time.Time `json:"ended,omitzero"`
	// Message is the request until the job has ended, and then the answer.
	Message message `json:"message"`
}

// A lineName is where a job was routed when it came.
type lineName struct {
	Pool  string `json:"pool"`
	Route string `json:"route"`
}

func (n lineName) key() []byte { return []byte(n.Pool + "/" + n.Route) }

func (r record) ended() bool { return !r.Ended.IsZero() }

// overhead is about what a job takes in the database beside its message.
const overhead = 320

// size is what the job counts for against Options.MaxSize.
func (r record) size() int64 { return r.Message.Size + overhead }

// encode returns a checksum, a line of JSON, and the message if that is inline.
// The database itself would not notice damage to a value.
func (r record) encode(job id) []byte {
	line, _ := json.Marshal(r) //nolint:errchkjson // no field can fail
	value := append(append(line, '\n'), r.Message.inline...)
	return append(checksum(job, value), value...)
}

func decode(job id, value []byte) (r record, err error) {
	if len(value) < crc32.Size || !bytes.Equal(value[:crc32.Size], checksum(job, value[crc32.Size:])) {
		return r, fmt.Errorf("%w: a job's record fails its checksum", errDamaged)
	}
	line, inline, _ := bytes.Cut(value[crc32.Size:], []byte("\n"))
	r.Message.inline = bytes.Clone(inline) // value lasts only as long as its transaction
	return r, json.Unmarshal(line, &r)
}

func checksum(job id, value []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.ChecksumIEEE(job[:]), crc32.IEEETable, value))
}
