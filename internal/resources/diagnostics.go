package resources

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Diagnostics translates problems to the framework's terms.
func Diagnostics(problems ...*problem.Problem) (diagnostics diag.Diagnostics) {
	for _, p := range problems {
		var d diag.Diagnostic = diag.NewErrorDiagnostic(p.Summary, p.Detail)
		if p.Warning {
			d = diag.NewWarningDiagnostic(p.Summary, p.Detail)
		}
		if len(p.Path) > 0 {
			at := path.Empty()
			for _, name := range p.Path {
				at = at.AtName(name)
			}
			if p.Key != "" {
				at = at.AtMapKey(p.Key)
			}
			d = diag.WithPath(at, d)
		}
		diagnostics = append(diagnostics, d)
	}
	return diagnostics
}

// protocolDiagnostics is Diagnostics for an answer that does not pass through the framework.
func protocolDiagnostics(problems problem.List) (diagnostics []*tfprotov6.Diagnostic) {
	for _, p := range problems {
		d := &tfprotov6.Diagnostic{Severity: tfprotov6.DiagnosticSeverityError, Summary: p.Summary, Detail: p.Detail}
		if p.Warning {
			d.Severity = tfprotov6.DiagnosticSeverityWarning
		}
		for _, name := range p.Path {
			d.Attribute = cmp.Or(d.Attribute, tftypes.NewAttributePath()).WithAttributeName(name)
		}
		if p.Key != "" && d.Attribute != nil {
			d.Attribute = d.Attribute.WithElementKeyString(p.Key)
		}
		if !slices.ContainsFunc(diagnostics, func(earlier *tfprotov6.Diagnostic) bool { return reflect.DeepEqual(earlier, d) }) {
			diagnostics = append(diagnostics, d)
		}
	}
	return diagnostics
}

// failure turns any error into a diagnostic; summary is for one that brings none of its own.
func failure(err error, summary string) diag.Diagnostics {
	if err == nil {
		return nil
	}
	return Diagnostics(problem.From(err, summary))
}
