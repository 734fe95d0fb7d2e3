// Terraform-provider-dataflow is a Terraform provider for Google Cloud Dataflow jobs.
package main

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/provider"
)

// version is set by the linker.
var version = "dev"

func main() {
	attach := flag.Bool("debug", false, "wait for Terraform to attach, for use with a debugger")
	flag.Parse()
	var options []tf6server.ServeOpt
	if *attach {
		options = append(options, tf6server.WithManagedDebug())
	}
	tune()
	server := func() tfprotov6.ProviderServer {
		return provider.NewServer(provider.Environment{Version: version, Getenv: os.Getenv, RunCommand: (*exec.Cmd).Run})
	}
	if err := tf6server.Serve(provider.Address, server, options...); err != nil {
		log.Fatal(err)
	}
}

// tune removes two costs that would otherwise be most of a plan's time in the provider.
func tune() {
	// With no level set, the SDK formats every trace line, and Terraform throws them away.
	if !slices.ContainsFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TF_LOG") }) {
		_ = os.Setenv("TF_LOG_SDK", "off")
	}
	// The live heap is a few megabytes, so the default would collect many times for each resource.
	debug.SetGCPercent(200)
}
