"""Runs the pipeline named by the last argument, with the checks that Beam would leave out.

Beam passes unknown flags on, and validates little when its endpoint is on localhost.
"""

import argparse
import runpy
import sys

from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.options.pipeline_options_validator import PipelineOptionsValidator

OWN_FLAGS = ("--input=", "--output=", "--message=", "--own_")

*flags, pipeline = sys.argv[1:]

parser = argparse.ArgumentParser(allow_abbrev=False)
for group in PipelineOptions.__subclasses__():
    group._add_argparse_args(parser)
if unknown := [f for f in parser.parse_known_args(flags)[1] if not f.startswith(OWN_FLAGS)]:
    sys.exit(f"Beam has no such flags: {unknown}")

PipelineOptionsValidator.is_service_runner = lambda _: "--runner=DataflowRunner" in flags
PipelineOptionsValidator.validate_endpoint_url = lambda _, url: url.startswith("http://localhost:")

sys.argv = [pipeline, *flags]
runpy.run_path(pipeline, run_name="__main__")
