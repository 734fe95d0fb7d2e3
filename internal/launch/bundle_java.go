package launch

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// layJava puts the JARs side by side, since the launcher's class path is that folder's JARs.
func (l *Launcher) layJava(ctx context.Context, b *Bundle) (*Layout, error) {
	jars := b.Source.classPath()
	if jars.err != nil {
		return nil, jars.err
	}
	layout, mainClass := &Layout{}, b.Source.MainClass
	var class []byte
	for i, jar := range jars.parts {
		file := File{Name: path.Base(filepath.ToSlash(jar.path)), Source: jar.path, Library: i > 0}
		if !strings.HasSuffix(file.Name, ".jar") {
			file.Name += ".jar"
		}
		layout.Files = append(layout.Files, file)
		err := l.withFile(ctx, jar.path, func(content *io.SectionReader) error {
			return withJar(content, content.Size(), func(archive *zip.Reader) {
				if match := mainClassHeader.FindStringSubmatch(unfolded(entryOf(archive, manifestName))); i == 0 && match != nil {
					mainClass = cmp.Or(mainClass, match[1])
				}
				if class == nil {
					class = entryOf(archive, strings.ReplaceAll(mainClass, ".", "/")+".class")
				}
			})
		})
		if err != nil && i == 0 {
			return nil, problem.New("Not a JAR", "%s cannot be read as a JAR: %w.", jar.path, err).At("java", "jar")
		} else if err != nil {
			return nil, problem.New("Not a JAR", "%s cannot be read as a JAR: %w. An image's class path holds only JARs: write `DIR/*` for "+
				"those in a folder.", jar.path, err).At("java", "class_path")
		}
	}
	if mainClass == "" {
		return nil, problem.New("No main class", "The manifest of %s names no Main-Class. Set `main_class`.", b.Source.Jar).At("java", "jar")
	} else if class == nil {
		return nil, problem.New("Main class not found", "There is no class %s in %s or on `class_path`. Set `main_class` to the full name of "+
			"the class that runs the pipeline.", mainClass, b.Source.Jar).At("java", "main_class")
	}
	layout.JavaRelease = javaRelease(class)
	layout.Env = map[string]string{"FLEX_TEMPLATE_JAVA_MAIN_CLASS": mainClass, "FLEX_TEMPLATE_JAVA_CLASSPATH": BundleRoot + "/*"}
	return layout, nil
}

// javaRelease reads a class file's major version, which is 61 for Java 17.
func javaRelease(class []byte) int {
	if len(class) < 8 || !bytes.HasPrefix(class, []byte{0xCA, 0xFE, 0xBA, 0xBE}) {
		return 0
	}
	return int(binary.BigEndian.Uint16(class[6:])) - 44
}
