package launch

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// These are stated in the guide to limits.
const (
	maxFileBytes      = 4 << 30
	maxTextBytes      = 64 << 20
	maxDirectoryBytes = 128 << 20
	maxFiles          = 200_000
	maxListBytes      = 64 << 20
	maxProbeBytes     = 64 << 10
	listTimeout       = 2 * time.Minute
)

var errTooManyFiles = fmt.Errorf("the program has more than the %d files that the provider reads", maxFiles)

// statWithin refuses a pipe or a device before it is opened, since reading one may never end.
func statWithin(path string, limit int64) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is over the %d MB that the provider reads of such a file", path, limit>>20)
	}
	return info, nil
}

func readText(path string) ([]byte, error) {
	if _, err := statWithin(path, maxTextBytes); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// manyEntries take some 10 MB.
const manyEntries = 25_000

// withJar lends an archive's directory, which the zip reader holds in memory whole.
func withJar(jar io.ReaderAt, size int64, read func(*zip.Reader)) error {
	archive, err := zip.NewReader(&rationedReader{jar, maxDirectoryBytes}, size)
	if err != nil {
		return err
	}
	if len(archive.File) > manyEntries {
		defer runtime.GC() // Otherwise the heap grows to three such directories before the first is freed.
	}
	read(archive)
	return nil
}

type rationedReader struct {
	io.ReaderAt
	left int
}

func (r *rationedReader) ReadAt(into []byte, offset int64) (int, error) {
	if r.left -= len(into); r.left < 0 {
		return 0, fmt.Errorf("the JAR's directory is over the %d MB that the provider reads", maxDirectoryBytes>>20)
	}
	return r.ReaderAt.ReadAt(into, offset)
}

var errTooMuchOutput = fmt.Errorf("it wrote more than the provider reads (%d MB of `go list`)", maxListBytes>>20)

// outputWithin is cmd.Output with a limit. Past it the pipe closes, which ends the command.
func outputWithin(cmd *exec.Cmd, limit int) ([]byte, error) {
	output := &rationedWriter{left: limit}
	cmd.Stdout = output
	err := cmd.Run()
	if output.left < 0 {
		return nil, errTooMuchOutput
	}
	return output.kept.Bytes(), err
}

type rationedWriter struct {
	kept bytes.Buffer
	left int
}

func (w *rationedWriter) Write(data []byte) (int, error) {
	if w.left -= len(data); w.left < 0 {
		return 0, errTooMuchOutput
	}
	return w.kept.Write(data)
}
