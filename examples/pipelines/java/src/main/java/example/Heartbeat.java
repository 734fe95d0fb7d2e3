package example;

import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.io.GenerateSequence;
import org.apache.beam.sdk.options.Default;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.ParDo;
import org.joda.time.Duration;
import org.slf4j.LoggerFactory;

/** A streaming pipeline that logs a message every minute. */
public final class Heartbeat {
  public interface Options extends PipelineOptions {
    @Description("Text to log.")
    @Default.String("alive")
    String getMessage();

    void setMessage(String value);
  }

  private static final class LogBeat extends DoFn<Long, Void> {
    @ProcessElement
    public void process(PipelineOptions options) {
      LoggerFactory.getLogger(Heartbeat.class).info(options.as(Options.class).getMessage());
    }
  }

  public static void main(String[] args) {
    Pipeline pipeline = Pipeline.create(PipelineOptionsFactory.fromArgs(args).as(Options.class));
    pipeline
        .apply("Tick", GenerateSequence.from(0).withRate(1, Duration.standardMinutes(1)))
        .apply("Log", ParDo.of(new LogBeat()));
    pipeline.run().waitUntilFinish();
  }
}
