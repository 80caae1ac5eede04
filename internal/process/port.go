package process

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// A Holder is whoever listens on a TCP port.
type Holder int

// The holders that a group can tell apart.
const (
	Nobody Holder = iota // or there is no /proc to ask
	Member
	Stranger
)

// Holder says who listens on port. It is Member only if every socket there is
// the group's, or if a member's descriptors are hidden from us.
func (g *Group) Holder(port int) Holder {
	sockets := listeners("/proc/net/tcp", port)
	if len(sockets) == 0 {
		sockets = listeners("/proc/net/tcp6", port) // which serve IPv4 too
	}
	if len(sockets) == 0 || !haveProc() {
		return Nobody
	}
	holdsRest := func(proc procfs.Proc) bool {
		held, err := proc.FileDescriptorTargets()
		sockets = slices.DeleteFunc(sockets, func(s string) bool { return slices.Contains(held, s) })
		// Where the list can be read but not its links, they come back empty. An
		// exiting process hides them too.
		hidden := os.IsPermission(err) || len(held) > 0 && slices.Max(held) == ""
		return len(sockets) == 0 || hidden && !exiting(proc)
	}
	if leader, err := procfs.NewProc(g.PID); err == nil && holdsRest(leader) {
		return Member
	}
	for _, m := range new(Census).members() {
		if m.group == g.PID && holdsRest(m.Proc) {
			return Member
		}
	}
	return Stranger
}

// listeners returns the sockets that listen on port, named as in /proc/PID/fd.
// The kernel lists them ahead of the connections, which may be very many and
// which procfs would parse too.
func listeners(table string, port int) (sockets []string) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	file, err := os.Open(table)
	if err != nil {
		return nil
	}
	defer file.Close()
	rows, suffix := bufio.NewScanner(file), fmt.Sprintf(":%04X", port)
	for rows.Scan(); rows.Scan(); { // the first is the heading
		row := strings.Fields(rows.Text())
		if len(row) <= inode || row[state] != listening {
			break
		}
		if strings.HasSuffix(row[local], suffix) {
			sockets = append(sockets, "socket:["+row[inode]+"]")
		}
	}
	return sockets
}
