package launch

import (
	"cmp"
	"context"
	"debug/elf"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// pythonTree is a Python bundle, with each part named by its place in the image.
type pythonTree struct {
	*inventory
	// root is the local folder that becomes BundleRoot.
	root        string
	main, setup string
	// module is one that the main file imports and no setup file packages, or "".
	module string
	// withheld names the files that were left out for holding secrets.
	withheld []string
}

// pythonBundle takes the main file, what it imports, what the setup file ships, and the paths.
func (l *Launcher) pythonBundle(ctx context.Context, b *Bundle) *pythonTree {
	source := b.Source
	main, paths, roots := source.absolute(source.File), mapped(b.Paths, source.absolute), []string{}
	t := &pythonTree{inventory: newInventory(source), root: filepath.Dir(main)}
	setup := b.absolutePaths()["setup_file"]
	for _, dir := range append([]string{filepath.Dir(cmp.Or(setup, main))}, paths...) {
		if within(dir, t.root) != "" {
			t.root = dir
		}
	}
	for t.hasFile(t.root, packageMarker) && t.root != filepath.Dir(setup) && t.root != filepath.Dir(t.root) {
		t.root = filepath.Dir(t.root) // A script in a package may import it by name.
	}
	for _, dir := range []string{filepath.Dir(main), t.root, filepath.Dir(cmp.Or(setup, main))} {
		roots = append(roots, dir, filepath.Join(dir, "src"))
	}
	m := &importer{inventory: t.inventory, roots: roots, asked: map[string]bool{}, taken: map[string]bool{}}
	m.take(within(t.root, main), main)
	m.follow(func(file string) ([]byte, error) { return l.readSource(ctx, file) })
	imported, packaged := slices.Clone(t.parts), map[string]bool{main: true}
	if setup != "" {
		t.add(filepath.Base(setup), setup)
		t.addProject(filepath.Dir(setup), nil)
	}
	for _, p := range t.parts[len(imported):] {
		packaged[p.path] = true
	}
	if i := slices.IndexFunc(imported, func(p part) bool { return !packaged[p.path] }); i >= 0 {
		t.module = imported[i].name
	}
	for _, item := range paths {
		name := filepath.Base(item)
		if info, err := os.Stat(item); err != nil || !info.IsDir() {
			t.add(name, item)
			continue
		} else if !t.hasFile(item, packageMarker) {
			name = "" // As with gcloud, which also loses the name of a package.
		}
		t.addTree(name, item, t.isUnshipped)
	}
	for i, p := range t.parts {
		t.parts[i].name = cmp.Or(within(t.root, p.path), p.name)
	}
	slices.SortFunc(t.parts, func(a, b part) int { return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.path, b.path)) })
	t.parts, t.main = slices.Compact(t.parts), within(t.root, main)
	t.withholdSecrets(paths)
	if setup != "" {
		t.setup = cmp.Or(within(t.root, setup), filepath.Base(setup))
	}
	return t
}

// secretJSON starts Google's credentials, such as those that a CI login leaves in the checkout, and Terraform's states and plans.
var secretJSON = regexp.MustCompile(`"terraform_version"\s*:|` +
	`"type"\s*:\s*"((impersonated_)?service_account|authorized_user|external_account\w*)"`)

// withholdSecrets spares the files that are named one by one.
func (t *pythonTree) withholdSecrets(named []string) {
	t.parts = slices.DeleteFunc(t.parts, func(p part) bool {
		secret := strings.EqualFold(filepath.Ext(p.path), ".json") && !slices.Contains(named, p.path) && secretJSON.MatchString(startOf(p.path))
		if secret {
			t.withheld = append(t.withheld, p.name)
		}
		return secret
	})
}

// startOf is "" for a file that cannot be read, which its digest then reports.
func startOf(name string) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close() //nolint:errcheck // It was only read.
	start, _ := io.ReadAll(io.LimitReader(file, 4<<10))
	return cmp.Or(decodedText(start), string(start)) // It may end within a character.
}

// isExecutable goes by the content, since modes differ between checkouts and the image must not.
func isExecutable(name string) bool {
	start := startOf(name)
	return strings.HasPrefix(start, "#!") || strings.HasPrefix(start, elf.ELFMAG)
}

// within is a file's path below a folder, or "" if it is not there.
func within(dir, file string) string {
	if relative, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return ""
}

// untracked lists what building the package may read, and is no reason to build again: its version stamp, its readme and its licence.
func (t *pythonTree) untracked() (files []File) {
	for _, p := range t.parts {
		dir := filepath.Dir(p.path)
		if t.hasFile(dir, versionStamp) {
			files = append(files, File{Name: path.Join(path.Dir(p.name), versionStamp), Source: filepath.Join(dir, versionStamp)})
		}
		if p.name != t.setup {
			continue
		}
		for _, e := range t.list(dir) {
			if !e.dir && !isPython(e) && prose.MatchString(e.name) && !t.isUnshipped(dir, e) {
				files = append(files, File{Name: path.Join(path.Dir(p.name), e.name), Source: filepath.Join(dir, e.name)})
			}
		}
	}
	return files
}

var (
	declaredPackages = regexp.MustCompile(`(?m)^[^#\n]*\b(install_requires|dependencies)\s*=\s*([^\s\[]|\[\s*[^\s\]])`)
	requirementsName = regexp.MustCompile(`^requirements.*\.txt$`)
)

func (l *Launcher) layPython(ctx context.Context, b *Bundle) (*Layout, error) {
	t := l.pythonBundle(ctx, b)
	if t.err != nil {
		return nil, problem.From(t.err, "Cannot read the program").At("python")
	}
	layout := &Layout{Env: map[string]string{"FLEX_TEMPLATE_PYTHON_PY_FILE": BundleRoot + "/" + t.main}}
	for _, p := range t.parts {
		layout.Files = append(layout.Files, File{Name: p.name, Source: p.path, Executable: isExecutable(p.path)})
		if requirementsName.MatchString(p.name) {
			layout.Dependencies = p.name
		} else if slices.Contains(setupFiles, p.name) {
			if text, _ := readText(p.path); declaredPackages.Match(text) {
				layout.Dependencies = p.name
			}
		}
	}
	layout.Files = append(layout.Files, t.untracked()...)
	if folders := t.searchPath(); len(folders) > 1 || path.Dir(t.main) != "." {
		layout.Env["PYTHONPATH"] = strings.Join(folders, ":")
	}
	module, remedy := cmp.Or(t.module, t.otherModule()), "Set `setup_file` to a setup.py or pyproject.toml that packages it"
	if t.setup != "" {
		layout.Env["FLEX_TEMPLATE_PYTHON_SETUP_FILE"] = BundleRoot + "/" + t.setup
		module, remedy = t.module, "Name it in "+t.setup+", as with `py_modules`"
	}
	if module != "" {
		layout.Warnings = problem.List{problem.Warn("Modules will not reach the workers", "%s is in the launcher's image, which the workers "+
			"do not run. They fail with ModuleNotFoundError if the pipeline's functions need it. %s, unless the job's "+
			"`sdk_container_image` has it.", module, remedy).At("python", "file")}
	}
	if len(t.withheld) > 0 {
		layout.Warnings = append(layout.Warnings, problem.Warn("Secrets are left out of the image", "These look like Google credentials, or "+
			"like a Terraform state or plan: %s. To put one in all the same, name it in `paths`.", strings.Join(t.withheld, ", ")).At("python"))
	}
	return layout, nil
}

// searchPath has the folders in which imports were looked for, but the script's own. Nothing installs the package in the image.
func (t *pythonTree) searchPath() []string {
	folders, own, project := []string{BundleRoot}, path.Dir(t.main), path.Dir(t.setup)
	for _, dir := range []string{"src", path.Join(own, "src"), project, path.Join(project, "src")} {
		used := slices.ContainsFunc(t.parts, func(p part) bool { return strings.HasPrefix(p.name, dir+"/") })
		if folder := path.Join(BundleRoot, dir); used && dir != own && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// otherModule is one that only the paths bring, or "".
func (t *pythonTree) otherModule() string {
	for _, p := range t.parts {
		if p.name != t.main && path.Base(p.name) == packageMarker {
			return p.name
		}
	}
	return ""
}
