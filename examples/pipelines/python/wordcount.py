"""A batch pipeline that counts the words in text files."""

import argparse

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions


def split_words(line: str) -> list[str]:
    return "".join(c if c.isalpha() else " " for c in line.lower()).split()


def format_count(word: str, count: int) -> str:
    return f"{word}: {count}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--input", required=True, help="Files to read, as a path or a glob.")
    parser.add_argument("--output", required=True, help="File to write the counts to.")
    args, beam_args = parser.parse_known_args()

    with beam.Pipeline(options=PipelineOptions(beam_args)) as pipeline:
        _ = (
            pipeline
            | "Read" >> beam.io.ReadFromText(args.input)
            | "Split" >> beam.FlatMap(split_words)
            | "Count" >> beam.combiners.Count.PerElement()
            | "Format" >> beam.MapTuple(format_count)
            | "Write" >> beam.io.WriteToText(args.output, shard_name_template="")
        )


if __name__ == "__main__":
    main()
