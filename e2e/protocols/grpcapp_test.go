package protocols

import (
	"context"
	"errors"
	"io"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// grpcArgument makes the test binary serve a grpcApp.
const grpcArgument = "grpc-app"

func serveSpawnedGRPC(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return new(grpcApp).server().Serve(listener)
}

// A grpcApp echoes payloads, and the metadata "note-bin" as a header and a trailer.
type grpcApp struct {
	pb.UnimplementedTestServiceServer
	held chan context.Context
}

func (a *grpcApp) server(options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(options...)
	pb.RegisterTestServiceServer(server, a)
	return server
}

// EmptyCall shows its context to the test, and lasts as long as that does.
func (a *grpcApp) EmptyCall(ctx context.Context, _ *pb.Empty) (*pb.Empty, error) {
	a.held <- ctx
	<-ctx.Done()
	return nil, status.FromContextError(ctx.Err()).Err()
}

func (*grpcApp) UnaryCall(ctx context.Context, in *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	if err := failure(in.GetResponseStatus()); err != nil {
		return nil, err
	}
	note := metadata.MD{"note-bin": metadata.ValueFromIncomingContext(ctx, "note-bin")}
	return &pb.SimpleResponse{Payload: in.GetPayload()}, errors.Join(grpc.SetHeader(ctx, note), grpc.SetTrailer(ctx, note))
}

// FullDuplexCall speaks first.
func (*grpcApp) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	payload := &pb.Payload{Body: []byte("hello")}
	for {
		if err := stream.Send(&pb.StreamingOutputCallResponse{Payload: payload}); err != nil {
			return err
		}
		in, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := failure(in.GetResponseStatus()); err != nil {
			return err
		}
		payload = in.GetPayload()
	}
}

func failure(asked *pb.EchoStatus) error {
	return status.Error(codes.Code(asked.GetCode()), asked.GetMessage())
}
