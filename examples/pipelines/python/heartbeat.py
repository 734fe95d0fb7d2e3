"""A streaming pipeline that logs a message every minute."""

import argparse
import logging

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.periodicsequence import PeriodicImpulse


def log_beat(_: float, message: str) -> None:
    logging.getLogger("heartbeat").info(message)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--message", default="alive", help="Text to log.")
    args, beam_args = parser.parse_known_args()

    with beam.Pipeline(options=PipelineOptions(beam_args)) as pipeline:
        _ = (
            pipeline
            | "Tick" >> PeriodicImpulse(fire_interval=60)
            | "Log" >> beam.Map(log_beat, args.message)
        )


if __name__ == "__main__":
    main()
