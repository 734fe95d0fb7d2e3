package launch

import (
	"archive/zip"
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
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
			return nil, b.notALibrary(jar.path, err)
		}
	}
	if mainClass == "" {
		return nil, problem.New("No main class", "The manifest of %s names no Main-Class. Set `main_class`.", b.Source.Jar).At("java", "jar")
	} else if class == nil {
		return nil, problem.New("Main class not found", "There is no class %s in %s or on `class_path`. Set `main_class` to the full name of "+
			"the class that runs the pipeline.", mainClass, b.Source.Jar).At("java", "main_class")
	} else if lacksMainMethod(class) {
		return nil, problem.New("No main method", "The class %s has no method `main`. Set `main_class` to the class that runs the pipeline.",
			mainClass).At("java", "main_class")
	}
	mainClass = strings.ReplaceAll(mainClass, "/", ".")
	layout.JavaRelease = javaRelease(class)
	layout.Env = map[string]string{"FLEX_TEMPLATE_JAVA_MAIN_CLASS": mainClass, "FLEX_TEMPLATE_JAVA_CLASSPATH": BundleRoot + "/*"}
	return layout, nil
}

func (b *Bundle) notALibrary(file string, err error) error {
	for _, item := range b.Source.ClassPath {
		if folder := b.Source.Path(item); folder != file && within(folder, file) != "" {
			return problem.New("Not a JAR", "%s is a folder, and an image's class path holds only JARs. Pack its classes into one, or write "+
				"%q for the JARs in it.", folder, path.Join(item, "*")).At("java", "class_path")
		}
	}
	return problem.New("Not a JAR", "%s cannot be read as a JAR: %w.", file, err).At("java", "class_path")
}

// Libraries looks at the entries of the class path and of the JAR's manifest, each under a name that is the same in every checkout.
// It lists those that give Java something, and has the paths of those that do not.
func (s Source) Libraries() (found []string, absent map[string]string) {
	absent = map[string]string{}
	for _, entry := range append(mapped(s.ClassPath, s.Path), manifestClassPath(s.Path(s.Jar))...) {
		_, err := os.Stat(entry)
		name, exists := filepath.Base(entry), err == nil
		if dir, wildcard := strings.CutSuffix(entry, "*"); wildcard {
			files, _ := os.ReadDir(cmp.Or(dir, "."))
			name, exists = filepath.Base(dir)+"/*", slices.ContainsFunc(files, func(file os.DirEntry) bool { return isJar(file.Name()) })
		}
		if found = append(found, name); !exists {
			absent[name] = entry
		}
	}
	return slices.DeleteFunc(found, func(name string) bool { return absent[name] != "" }), absent
}
