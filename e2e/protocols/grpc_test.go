package protocols

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/internal/weirtest"
)

// A grpcRig is a real client, weir and a real server.
type grpcRig struct {
	pb.TestServiceClient
	t    *testing.T
	ctx  context.Context
	weir *weirtest.Weir
	app  *grpcApp
	stop func() // the server
}

func startGRPC(t *testing.T, env weirtest.Env, options ...grpc.ServerOption) *grpcRig {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	app := &grpcApp{held: make(chan context.Context, 1)}
	server := app.server(options...)
	go server.Serve(listener) //nolint:errcheck // it ends when it is stopped
	t.Cleanup(server.Stop)
	env["WEIR_UPSTREAM"] = "h2c://" + listener.Addr().String()
	r := connectGRPC(t, weirtest.Start(t, env), insecure.NewCredentials())
	r.app, r.stop = app, server.Stop
	return r
}

func connectGRPC(t *testing.T, w *weirtest.Weir, trust credentials.TransportCredentials) *grpcRig {
	conn, err := grpc.NewClient(w.Addr, grpc.WithTransportCredentials(trust))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	ctx, cancel := context.WithTimeout(t.Context(), weirtest.Patience)
	t.Cleanup(cancel)
	return &grpcRig{TestServiceClient: pb.NewTestServiceClient(conn), t: t, ctx: ctx, weir: w}
}

// hold makes a call that the server keeps, and returns the server's context and the call's end.
func (r *grpcRig) hold(ctx context.Context) (context.Context, chan error) {
	ended := make(chan error, 1)
	go func() {
		_, err := r.EmptyCall(ctx, new(pb.Empty))
		ended <- err
	}()
	select {
	case held := <-r.app.held:
		return held, ended
	case err := <-ended:
		require.FailNow(r.t, "the call did not reach the server", err)
		return nil, nil
	}
}

func (r *grpcRig) echo(body []byte) error {
	out, err := r.UnaryCall(r.ctx, &pb.SimpleRequest{Payload: &pb.Payload{Body: body}})
	if err == nil {
		assert.True(r.t, bytes.Equal(body, out.GetPayload().GetBody()))
	}
	return err
}

// echoUntil keeps some calls going until done, and fails the test if one of them does.
func (r *grpcRig) echoUntil(done func()) {
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	var callers errgroup.Group
	for range 4 {
		callers.Go(func() (err error) {
			for err == nil && ctx.Err() == nil {
				err = r.echo([]byte("a"))
			}
			return err
		})
	}
	done()
	stop()
	require.NoError(r.t, callers.Wait())
}

func assertStatus(t *testing.T, err error, code codes.Code, message string) {
	t.Helper()
	assert.Equal(t, code, status.Code(err), err)
	assert.Contains(t, status.Convert(err).Message(), message)
}

func TestGRPCKeepsMessagesMetadataAndStatuses(t *testing.T) {
	t.Parallel()
	r := startGRPC(t, weirtest.Env{})
	for _, size := range []int{0, 1, 3 << 20} {
		require.NoError(t, r.echo(bytes.Repeat([]byte("x"), size)))
	}

	var header, trailer metadata.MD
	noted := metadata.AppendToOutgoingContext(r.ctx, "note-bin", "\x00\xff", "note-bin", "two")
	_, err := r.UnaryCall(noted, new(pb.SimpleRequest), grpc.Header(&header), grpc.Trailer(&trailer))
	require.NoError(t, err)
	assert.Equal(t, metadata.MD{"content-type": {"application/grpc"}, "note-bin": {"\x00\xff", "two"}}, header)
	assert.Equal(t, metadata.MD{"note-bin": {"\x00\xff", "two"}}, trailer)

	_, err = r.UnaryCall(r.ctx, &pb.SimpleRequest{ResponseStatus: &pb.EchoStatus{Code: int32(codes.NotFound), Message: "no\r\n☺ 100%"}})
	assertStatus(t, err, codes.NotFound, "no\r\n☺ 100%")
	_, err = r.UnimplementedCall(r.ctx, new(pb.Empty))
	assertStatus(t, err, codes.Unimplemented, "UnimplementedCall")
}

func TestGRPCStreamsBothWaysAndEndsAsTheServerSays(t *testing.T) {
	t.Parallel()
	r := startGRPC(t, weirtest.Env{})
	converse := func() pb.TestService_FullDuplexCallClient {
		stream, err := r.FullDuplexCall(r.ctx)
		require.NoError(t, err)
		for i, word := range []string{"hello", "a", "bc"} {
			if i > 0 {
				require.NoError(t, stream.Send(&pb.StreamingOutputCallRequest{Payload: &pb.Payload{Body: []byte(word)}}))
			}
			heard, err := stream.Recv()
			require.NoError(t, err)
			assert.Equal(t, word, string(heard.GetPayload().GetBody()))
		}
		return stream
	}

	stream := converse()
	require.NoError(t, stream.CloseSend())
	_, err := stream.Recv()
	assert.ErrorIs(t, err, io.EOF)

	stream = converse()
	require.NoError(t, stream.Send(&pb.StreamingOutputCallRequest{ResponseStatus: &pb.EchoStatus{Code: int32(codes.Aborted), Message: "enough"}}))
	_, err = stream.Recv()
	assertStatus(t, err, codes.Aborted, "enough")

	stream = converse()
	r.stop()
	_, err = stream.Recv()
	assertStatus(t, err, codes.Unavailable, "WORKER_FAILED")
}

func TestGRPCCancellationReachesTheServerAndFreesTheSlot(t *testing.T) {
	t.Parallel()
	r := startGRPC(t, weirtest.Env{"WEIR_CONCURRENCY": "1"})
	ctx, cancel := context.WithCancel(r.ctx)
	held, _ := r.hold(ctx)
	cancel()
	<-held.Done()
	assert.ErrorIs(t, held.Err(), context.Canceled)
	require.NoError(t, r.echo(nil))

	ctx, cancel = context.WithCancel(r.ctx)
	stream, err := r.FullDuplexCall(ctx)
	require.NoError(t, err)
	_, err = stream.Recv()
	require.NoError(t, err)
	cancel()
	require.NoError(t, r.echo(nil))
	assert.Zero(t, r.weir.Metric("weir_refused_total"))
}

func TestGRPCServerGetsTheSoonerDeadline(t *testing.T) {
	t.Parallel()
	r := startGRPC(t, weirtest.Env{"WEIR_DEADLINE": "3s"})
	for _, timeout := range []time.Duration{time.Second, time.Hour} {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		held, ended := r.hold(ctx)
		deadline, _ := held.Deadline()
		assert.WithinRange(t, deadline, time.Now(), time.Now().Add(min(timeout, 3*time.Second)))
		assertStatus(t, <-ended, codes.DeadlineExceeded, "")
		cancel()
	}
}

func TestGRPCCallersGetRefusalsAsStatuses(t *testing.T) {
	t.Parallel()
	r := startGRPC(t, weirtest.Env{"WEIR_CONCURRENCY": "1", "WEIR_MAX_QUEUE": "0"})
	_, ended := r.hold(r.ctx)
	assertStatus(t, r.echo(nil), codes.Unavailable, "QUEUE_FULL")
	assertStatus(t, r.echo(make([]byte, 1<<20)), codes.Unavailable, "QUEUE_FULL")
	r.stop()
	assertStatus(t, <-ended, codes.Unavailable, "WORKER_FAILED")

	r = startGRPC(t, weirtest.Env{"WEIR_TIMEOUT": "100ms"})
	_, err := r.EmptyCall(r.ctx, new(pb.Empty)) // held, if it gets that far
	assertStatus(t, err, codes.DeadlineExceeded, "WORKER_TIMEOUT")

	r = startGRPC(t, weirtest.Env{"WEIR_TENANT_HEADER": "tenant", "WEIR_TENANT_LIMIT": "1", "WEIR_MAX_QUEUE": "0"})
	r.hold(r.ctx)
	assertStatus(t, r.echo(nil), codes.ResourceExhausted, "TENANT_LIMIT")
}

func TestGRPCServerThatRenewsItsConnectionsFailsNoCall(t *testing.T) {
	t.Parallel()
	r := startGRPC(t, weirtest.Env{"WEIR_CONCURRENCY": "4"},
		grpc.MaxConcurrentStreams(2), grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: 20 * time.Millisecond}))
	r.echoUntil(func() {
		weirtest.Await(t, "many calls", func() bool { return r.weir.Pool().Requests > 500 })
	})
}

func TestSpawnedGRPCServerBehindTLSFailsNoCallThroughAReload(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	env := weirtest.Env{"WEIR_KIND": "h2c", "WEIR_WORKERS": "2"}
	trust := credentials.NewTLS(secure(t, env))
	r := connectGRPC(t, weirtest.Start(t, env, self, grpcArgument, "127.0.0.1:{port}"), trust)
	r.echoUntil(func() {
		r.weir.Signal(syscall.SIGHUP)
		r.weir.AwaitLog("reloaded the workers")
	})
	r.weir.Signal(syscall.SIGTERM)
	assert.Zero(t, r.weir.Wait(), "an idle client does not hold up the drain")
	assert.NotRegexp(t, `"level":"(WARN|ERROR)"`, r.weir.Log())
}
