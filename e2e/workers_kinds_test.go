package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/weirtest"
)

func startScript(t *testing.T, env weirtest.Env, script string) *weirtest.Weir {
	env["WEIR_KIND"] = "exec"
	return weirtest.Start(t, env, "sh", "-c", script)
}

// postWhole sends all of a request before it reads anything, as many clients do.
func postWhole(t *testing.T, w *weirtest.Weir, target, headers string, body []byte) weirtest.Answer {
	t.Helper()
	conn := dialAndSend(t, w, fmt.Sprintf("POST %s HTTP/1.1\r\nHost: a\r\n%sContent-Length: %d\r\n\r\n%s", target, headers, len(body), body))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return weirtest.Answer{Status: response.StatusCode, Header: response.Header, Body: string(text), Err: err}
}

// awaitPID returns the number that a script has printed after a word.
func awaitPID(t *testing.T, w *weirtest.Weir, word string) int {
	pid, err := strconv.Atoi(strings.Fields(w.AwaitLog(word + " "))[1])
	require.NoError(t, err)
	return pid
}

func TestTheExecRecipeAnswersOrNamesTheExitCode(t *testing.T) {
	t.Parallel()
	r := readExamples(t, "commands.md")[0]
	w := startServer(t, r.env, r.command...)
	answer := postWhole(t, w, "/", "", []byte(`{"items": [1, 2]}`))
	assert.Equal(t, "[1,2]\n", answer.Body)
	assert.Equal(t, "application/json", answer.Header.Get("Content-Type"))

	answer = postWhole(t, w, "/", "", []byte(`{"items": [1]} "output, and then an error"`))
	assert.Equal(t, http.StatusBadGateway, answer.Status)
	assert.Equal(t, "WORKER_FAILED", answer.Refusal())
	assert.Contains(t, answer.Body, "code 5")
}

func TestACommandLearnsOfItsRequestOnlyFromVariables(t *testing.T) {
	t.Parallel()
	w := startScript(t, weirtest.Env{"PATH_INFO": "weir's own"},
		`printf '%s|' "$REQUEST_METHOD" "$PATH_INFO" "$QUERY_STRING" "$CONTENT_TYPE" "$REQUEST_ID" "$WEIR_KIND" "$HTTP_PROXY_X" $# '{port}'`)
	answer := postWhole(t, w, "/a/../../b%20$(c)//?x=%41;y", "Content-Type: text/csv\r\nX-Request-Id: 7\r\nProxy-X: z\r\n", nil)
	assert.Equal(t, "POST|/b $(c)/|x=%41;y|text/csv|7|||0|{port}|", answer.Body)
	assert.Equal(t, "application/octet-stream", answer.Header.Get("Content-Type"))
	for _, target := range []string{"/%00", "/%zz"} {
		assert.Equal(t, http.StatusBadRequest, postWhole(t, w, target, "", nil).Status, target)
	}
}

func TestLargeInputAndOutputDoNotDeadlock(t *testing.T) {
	t.Parallel()
	input := bytes.Repeat([]byte("0123456789abcde\n"), 1<<20) // more than the sockets and pipes hold
	w := weirtest.Start(t, weirtest.Env{"WEIR_KIND": "exec"}, "tr", "a-z", "A-Z")
	answer := postWhole(t, w, "/", "", input)
	require.NoError(t, answer.Err)
	assert.Equal(t, crc32.ChecksumIEEE(bytes.Repeat([]byte("0123456789ABCDE\n"), 1<<20)), crc32.ChecksumIEEE([]byte(answer.Body)))

	w = startScript(t, weirtest.Env{}, "echo unread")
	assert.Equal(t, "unread\n", postWhole(t, w, "/", "", input).Body)
}

func TestACommandsFailureIsNeverTakenForSuccess(t *testing.T) {
	t.Parallel()
	w := startScript(t, weirtest.Env{"WEIR_BUFFER": "1Ki"}, `echo ran >&2; head -c "$QUERY_STRING" /dev/zero; exec >&-; sleep 0.05
		case $PATH_INFO in /exit) exit 3;; /die) kill -9 $$;; esac`)
	for _, size := range []int{0, 1024, 1025, 1 << 20} {
		answer := w.Get(fmt.Sprint("/?", size))
		assert.Equal(t, http.StatusOK, answer.Status)
		assert.Zero(t, size-len(answer.Body), "bytes missing")
	}
	assert.Contains(t, w.Get("/exit?1024").Body, "exited with code 3")
	assert.Contains(t, w.Get("/die?0").Body, "exited with SIGKILL")
	late := <-w.Go("/exit?1025") // it may fail before weir has sent anything, or after
	assert.True(t, late.Err != nil || late.Refusal() == "WORKER_FAILED", late.Status)
	assert.Error(t, (<-w.Go("/die?1000000")).Err)
	assert.Equal(t, 8, strings.Count(w.Log(), "ran\n"), "none ran twice")
}

func TestACommandIsKilledWithItsChildrenWhenItsRequestEnds(t *testing.T) {
	t.Parallel()
	const get, half = "GET / HTTP/1.1\r\nHost: a\r\n", "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"
	for name, c := range map[string]struct {
		request, timeout, script string
		leaves                   bool
	}{
		"the client leaves": {get + "\r\n", "1m", "wait", true},
		"the body is cut":   {half, "1m", "cat", true},
		"a deadline":        {get + "Weir-Deadline: 2s\r\n\r\n", "1m", "wait", false},
		"the timeout":       {get + "\r\n", "2s", "wait", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startScript(t, weirtest.Env{"WEIR_TIMEOUT": c.timeout}, `sleep 600 & echo "child $!" >&2; `+c.script+`; echo went on >&2`)
			client := dialAndSend(t, w, c.request)
			child := awaitPID(t, w, "child")
			if c.leaves {
				client.Close()
			} else {
				status, _ := bufio.NewReader(client).ReadString('\n')
				assert.Contains(t, status, "504")
			}
			w.AwaitMetric(0, "weir_in_flight")
			assert.False(t, weirtest.Alive(child), "the slot is free only once all has gone")
			if c.script == "cat" {
				assert.NotContains(t, w.Log(), "went on")
			}
		})
	}
}

func TestCommandsQueueAtTheMaximumAndFinishInADrain(t *testing.T) {
	t.Parallel()
	wait := newFlag(t)
	wait.raise()
	w := startScript(t, weirtest.Env{"WEIR_MAX_WORKERS": "2"}, wait.blocks()+`printf $$`)
	var answers []<-chan weirtest.Answer
	for range 5 {
		answers = append(answers, w.Go("/"))
	}
	w.AwaitMetric(3, "weir_queued")
	w.AwaitMetric(2, "weir_in_flight")
	w.Signal(syscall.SIGTERM)
	w.AwaitLog("draining")
	wait.lower()
	for _, answer := range answers {
		servedBy(t, <-answer)
	}
	assert.Zero(t, w.Wait())
}

func TestBackgroundProcessesAreRestartedAndStoppedWithTheRest(t *testing.T) {
	t.Parallel()
	r := readExamples(t, "commands.md")[1]
	r.env["PORT"] = "1234"
	w := startServer(t, r.env, r.command...)
	said := func(text string) int { return strings.Count(w.Log(), text) }
	mailers := w.Status().Pools[1].Workers
	require.Len(t, mailers, 2)
	weirtest.Await(t, "both to begin", func() bool { return said("begins, with port ''") == 2 })

	require.NoError(t, syscall.Kill(mailers[0].PID, syscall.SIGKILL))
	weirtest.Await(t, "a restart", func() bool { return said("mailer 0 begins") == 2 })

	w.Signal(syscall.SIGHUP)
	weirtest.Await(t, "a reload", func() bool { return said("mailer 1 begins") == 2 })
	assert.Equal(t, 1, said("mailer 1 stops"), "with an index, the old one goes first")
	servedBy(t, w.Get("/"))

	w.Signal(syscall.SIGTERM)
	assert.Zero(t, w.Wait())
	assert.Equal(t, 2, said("mailer 1 stops"))
}

func TestABackgroundCommandThatFailsAtOnceEndsWeir(t *testing.T) {
	t.Parallel()
	env := weirtest.Env{
		"WEIR_UPSTREAM": weirtest.NewApp(t).Serve(),
		"WEIR_POOLS":    "mail", "WEIR_POOL_MAIL_KIND": "background", "WEIR_POOL_MAIL_COMMAND": "sh -c 'exit 4'",
	}
	output, code := weirtest.Run(t, env)
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "exited with code 4")
}
