package cli

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/systems"
)

func newGitServer() *cobra.Command {
	return &cobra.Command{
		Use:    "git-server ADDRESS FOLDER",
		Short:  "Serve the repositories that Argo CD and Flux read on kind",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			handler, err := systems.GitServer(args[1])
			if err != nil {
				return err
			}
			server := &http.Server{Addr: args[0], Handler: handler}
			context.AfterFunc(command.Context(), func() { _ = server.Close() })
			return server.ListenAndServe()
		},
	}
}
