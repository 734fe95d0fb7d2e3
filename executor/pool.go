package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
	"google.golang.org/grpc"
)

// maxWorkerOutput is how much of a crashed worker's output goes into the job's error.
const maxWorkerOutput = 4 << 10

// pool starts the job's program when Prism asks for a worker, in place of a container.
type pool struct {
	fnpb.UnimplementedBeamFnExternalWorkerPoolServer
	job     *job
	address string
	// abort ends the job: Prism would wait a minute for a worker that died before connecting.
	abort func()

	// alive ends when the workers are to be killed. They never exit by themselves.
	alive   context.Context
	kill    func()
	mu      sync.Mutex
	crash   error
	running sync.WaitGroup
}

func startPool(ctx context.Context, j *job, abort func()) (*pool, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &pool{job: j, address: listener.Addr().String(), abort: abort}
	p.alive, p.kill = context.WithCancel(ctx)
	// The server is never stopped: Prism panics if it calls and gets no answer.
	server := grpc.NewServer()
	fnpb.RegisterBeamFnExternalWorkerPoolServer(server, p)
	go server.Serve(listener) //nolint:errcheck // It serves until the process exits.
	return p, nil
}

// StartWorker never answers with an error, which would make Prism panic.
func (p *pool) StartWorker(_ context.Context, req *fnpb.StartWorkerRequest) (*fnpb.StartWorkerResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.alive.Err() == nil {
		p.running.Go(func() {
			if err := p.runWorker(req); err != nil {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.crash = err
				p.abort()
			}
		})
	}
	return &fnpb.StartWorkerResponse{}, nil
}

// StopWorker stops the only worker: a Go pipeline has one environment.
func (p *pool) StopWorker(context.Context, *fnpb.StopWorkerRequest) (*fnpb.StopWorkerResponse, error) {
	_ = p.close()
	return &fnpb.StopWorkerResponse{}, nil
}

// close kills the workers and waits for them. It returns the error of one that had already died.
func (p *pool) close() error {
	p.mu.Lock()
	p.kill()
	p.mu.Unlock()
	p.running.Wait()
	return p.crash
}

// runWorker returns nil if the worker ran until it was killed.
func (p *pool) runWorker(req *fnpb.StartWorkerRequest) error {
	output, err := os.Create(filepath.Join(p.job.dir, "worker.log"))
	if err != nil {
		return err
	}
	defer output.Close() //nolint:errcheck // Only the worker writes to it.
	cmd := exec.CommandContext(p.alive, p.job.worker, "--worker=true", "--id="+req.GetWorkerId(), "--semi_persist_dir="+p.job.dir,
		"--logging_endpoint="+req.GetLoggingEndpoint().GetUrl(), "--control_endpoint="+req.GetControlEndpoint().GetUrl())
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.job.dir, output, output
	cmd.Env = append(os.Environ(), "PIPELINE_OPTIONS_FILE="+p.job.options)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("the worker binary does not start; it must be built for %s/%s: %w", runtime.GOOS, runtime.GOARCH, err)
	}
	_ = cmd.Wait()
	if p.alive.Err() != nil && !cmd.ProcessState.Exited() {
		return nil
	}
	return fmt.Errorf("the worker stopped (%s):\n%s", cmd.ProcessState, tail(output))
}

func tail(file *os.File) string {
	size, _ := file.Seek(0, io.SeekEnd)
	end, _ := io.ReadAll(io.NewSectionReader(file, max(0, size-maxWorkerOutput), maxWorkerOutput))
	return strings.TrimSpace(string(end))
}
