package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
)

const metricsInterval = time.Second

// run takes a job to its end, passing on its metrics as they grow. No worker outlives it.
func run(ctx context.Context, j *job, publish func([]metric)) (err error) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	pool, err := startPool(ctx, j, abort)
	if err != nil {
		return err
	}
	defer func() {
		// A worker's own last words say more than Prism's notice that it is gone.
		if crash := pool.close(); err != nil {
			err = cmp.Or(crash, err)
		}
	}()
	if err := j.useWorkerPool(pool.address); err != nil {
		return err
	}

	runner, err := prism.CreateJobServer(ctx, prism.Options{})
	if err != nil {
		return fmt.Errorf("cannot start Prism: %w", err)
	}
	prepared, err := runner.Prepare(ctx, &jobpb.PrepareJobRequest{Pipeline: j.pipeline, JobName: "job"})
	if err != nil {
		return fmt.Errorf("the pipeline cannot run on Prism: %w", err)
	}
	started, err := runner.Run(ctx, &jobpb.RunJobRequest{PreparationId: prepared.GetPreparationId()})
	if err != nil {
		return err
	}

	outcome := make(chan error, 1)
	go func() { outcome <- awaitEnd(ctx, runner, started.GetJobId()) }()
	for ended := false; !ended; {
		select {
		case err = <-outcome:
			ended = true
		case <-time.After(metricsInterval):
		}
		if answer, err := runner.GetJobMetrics(ctx, &jobpb.GetJobMetricsRequest{JobId: started.GetJobId()}); err == nil {
			publish(userMetrics(j.pipeline, answer.GetMetrics()))
		}
	}
	return err
}

// awaitEnd follows a job's messages. Prism closes the stream at the end, after the cause of a failure.
func awaitEnd(ctx context.Context, runner jobpb.JobServiceClient, id string) error {
	stream, err := runner.GetMessageStream(ctx, &jobpb.JobMessagesRequest{JobId: id})
	if err != nil {
		return err
	}
	var state jobpb.JobState_Enum
	var cause string
	for {
		event, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF) && state == jobpb.JobState_DONE:
			return nil
		case errors.Is(err, io.EOF):
			return errors.New(cmp.Or(cause, "the pipeline ended in state "+state.String()))
		case err != nil:
			return err
		case event.GetStateResponse() != nil:
			state = event.GetStateResponse().GetState()
		case event.GetMessageResponse().GetImportance() == jobpb.JobMessage_JOB_MESSAGE_ERROR:
			cause = event.GetMessageResponse().GetMessageText()
		}
	}
}
