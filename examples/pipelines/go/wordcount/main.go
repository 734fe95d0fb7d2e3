// Wordcount is a batch pipeline that counts the words in text files.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"strings"
	"unicode"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/gcs"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"
)

var (
	input  = flag.String("input", "", "Files to read, as a path or a glob.")
	output = flag.String("output", "", "File to write the counts to.")
)

var wordsRead = beam.NewCounter("wordcount", "words")

func init() {
	register.Function3x0(splitWords)
	register.Function2x1(formatCount)
	register.Emitter1[string]()
}

func splitWords(ctx context.Context, line string, emit func(string)) {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) }) {
		wordsRead.Inc(ctx, 1)
		emit(strings.ToLower(word))
	}
}

func formatCount(word string, count int) string {
	return fmt.Sprintf("%s: %d", word, count)
}

func main() {
	flag.Parse()
	beam.Init()
	if *input == "" || *output == "" {
		log.Fatal("--input and --output are required")
	}

	pipeline, root := beam.NewPipelineWithRoot()
	words := beam.ParDo(root, splitWords, textio.Read(root, *input))
	textio.Write(root, *output, beam.ParDo(root, formatCount, stats.Count(root, words)))

	if err := beamx.Run(context.Background(), pipeline); err != nil {
		log.Fatal(err)
	}
}
