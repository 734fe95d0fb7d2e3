// Terraform-provider-dataflow is a Terraform provider for Google Cloud Dataflow jobs.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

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
	var terminated atomic.Bool
	server := provider.NewServer(provider.Environment{
		Version: version, Getenv: os.Getenv, Terminated: terminated.Load,
	})
	interruptOnTermination(server, &terminated)
	if err := tf6server.Serve(provider.Address, func() tfprotov6.ProviderServer { return server }, options...); err != nil {
		log.Fatal(err)
	}
}

// interruptOnTermination treats SIGTERM, which `timeout` and CI runners send to the whole process group, as an interrupt.
// Dying of it would lose the id of a job that was just launched.
func interruptOnTermination(server tfprotov6.ProviderServer, terminated *atomic.Bool) {
	signals, parent := make(chan os.Signal, 1), os.Getppid()
	signal.Notify(signals, syscall.SIGTERM)
	go func() {
		<-signals
		time.Sleep(2 * time.Second) // If Terraform got it too, that stops the operations first.
		terminated.Store(true)
		_, _ = server.StopProvider(context.Background(), &tfprotov6.StopProviderRequest{})
		for os.Getppid() == parent {
			time.Sleep(time.Second)
		}
		os.Exit(1) // No Terraform is left to end the process.
	}()
}

// tune removes two costs that would otherwise be most of a plan's time in the provider.
func tune() {
	// With no level set, the SDK formats every trace line, and Terraform throws them away.
	if !slices.ContainsFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TF_LOG") }) {
		_ = os.Setenv("TF_LOG_SDK", "off")
		_ = os.Setenv("TF_LOG_PROVIDER_DATAFLOW", "off")
	}
	// The live heap is a few megabytes, so the default would collect many times for each resource.
	debug.SetGCPercent(200)
	debug.SetMemoryLimit(64 << 20) // A large one is not tripled. The limit is soft.
}
