// Heartbeat is a streaming pipeline that logs a message at a fixed interval.
package main

import (
	"context"
	"flag"
	"log"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamlog "github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/periodic"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"
)

var (
	message  = flag.String("message", "alive", "Text to log.")
	interval = flag.Duration("interval", time.Minute, "Time between messages.")
)

func init() {
	register.DoFn2x0[context.Context, []byte](&logBeat{})
}

type logBeat struct {
	Message string
}

func (fn *logBeat) ProcessElement(ctx context.Context, _ []byte) {
	beamlog.Info(ctx, fn.Message)
}

func main() {
	flag.Parse()
	beam.Init()

	pipeline, root := beam.NewPipelineWithRoot()
	now := time.Now()
	beats := periodic.Impulse(root, now, now.AddDate(100, 0, 0), *interval, false)
	beam.ParDo0(root, &logBeat{Message: *message}, beats)

	if err := beamx.Run(context.Background(), pipeline); err != nil {
		log.Fatal(err)
	}
}
