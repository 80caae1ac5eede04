package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/http1"
)

// A Match picks requests by method, host and path.
type Match struct {
	method, host string // empty for any
	path         string // clean, and with no closing slash: empty for the root
	below        bool   // takes in all below path
}

// ParseMatch reads "[METHOD ][HOST]/PATH". A closing slash takes in all below
// the path, and GET takes in HEAD.
func ParseMatch(text string) (Match, error) {
	var m Match
	words := strings.Fields(text)
	if len(words) == 2 && !strings.Contains(words[0], "/") {
		m.method, words = strings.ToUpper(words[0]), words[1:]
	}
	if len(words) != 1 || !strings.Contains(words[0], "/") {
		return Match{}, fmt.Errorf("%q is not [METHOD ][HOST]/PATH", text)
	}
	slash := strings.IndexByte(words[0], '/')
	host, rest := words[0][:slash], words[0][slash:]
	var err error
	switch {
	case strings.Trim(m.method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "":
		err = errors.New("does not begin with one method")
	case strings.ContainsAny(words[0], "*{"):
		err = errors.New("has a wildcard: end the path with a slash to take in all below it")
	case strings.ContainsAny(rest, "?#"):
		err = errors.New("has a query, but only the path is matched")
	case len(hostOf([]byte(host))) < len(strings.TrimSuffix(host, ".")):
		err = errors.New("has a scheme or a port, but only the host's name is matched")
	}
	if err != nil {
		return Match{}, fmt.Errorf("%q %w", text, err)
	}
	m.host, m.path, m.below = strings.ToLower(strings.TrimSuffix(host, ".")), string(cleanPath([]byte(rest))), strings.HasSuffix(rest, "/")
	return m, nil
}

// String returns text that ParseMatch reads back.
func (m Match) String() string {
	text := strings.TrimSpace(m.method + " " + m.host + m.path)
	if m.below || m.path == "" {
		text += "/"
	}
	return text
}

// A matchIndex finds the first of several lists of matches that takes a request,
// in a time that does not grow with their number.
type matchIndex struct {
	all   int // the first list that is empty, and so takes all; or else their number
	hosts map[string]*matchNode
}

// A matchNode is one segment of the paths of a host, or of any host.
type matchNode struct {
	ending []listedMatch // in the lists' order
	below  map[string]*matchNode
}

type listedMatch struct {
	Match
	list int
}

func newMatchIndex(lists [][]Match) (index matchIndex) {
	for _, list := range lists {
		if len(list) == 0 {
			break
		}
		for _, m := range list {
			node := grow(&index.hosts, m.host)
			for _, segment := range strings.Split(m.path, "/")[1:] {
				node = grow(&node.below, segment)
			}
			node.ending = append(node.ending, listedMatch{m, index.all})
		}
		index.all++
	}
	return index
}

func grow(nodes *map[string]*matchNode, key string) *matchNode {
	if *nodes == nil {
		*nodes = map[string]*matchNode{}
	}
	if (*nodes)[key] == nil {
		(*nodes)[key] = new(matchNode)
	}
	return (*nodes)[key]
}

// first returns the number of lists if none takes the request.
func (index *matchIndex) first(request *http1.Head) int {
	if index.hosts == nil {
		return index.all
	}
	host, path := splitTarget(request)
	path = cleanPath(path)
	found := index.hosts[""].first(request.Method(), path, index.all)
	if len(index.hosts) > 1 || index.hosts[""] == nil {
		// If an absolute target and Host disagree, the worker may go by either.
		for _, name := range [...][]byte{host, request.Get(http1.Host)} {
			found = index.hosts[strings.ToLower(string(hostOf(name)))].first(request.Method(), path, found)
		}
	}
	return found
}

// first returns the lesser of found and the first list that matches at or below node.
func (node *matchNode) first(method, path []byte, found int) int {
	for node != nil {
		for _, m := range node.ending {
			if (len(path) == 0 || m.below) && m.takes(method) {
				found = min(found, m.list)
			}
		}
		if len(path) == 0 {
			break
		}
		segment, _, _ := bytes.Cut(path[1:], []byte("/"))
		node, path = node.below[string(segment)], path[1+len(segment):]
	}
	return found
}

func (m *Match) takes(method []byte) bool {
	return m.method == "" || strings.EqualFold(m.method, string(method)) || m.method == "GET" && string(method) == "HEAD"
}
