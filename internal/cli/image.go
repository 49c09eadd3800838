package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/binfmt"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/files"
)

func newImage() *cobra.Command {
	var output, arch string
	var push bool
	cmd := &cobra.Command{
		Use:   "image [NAME] (--push | --output FILE)",
		Short: "Push or save the test backend's image, for an existing cluster",
		Long: `Image makes the image that the specs' Pods run, which holds this program and nothing else.
It needs no container engine. Give its name to "trueweight run --cluster existing" as --backend-image.

NAME is needed to push. A saved image is called ` + cluster.BackendImageName + ` unless named.`,
		Example: `  trueweight image registry.example.com/team/trueweight-backend:v1 --push --arch amd64
  trueweight image --output backend.tar`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if push == (output != "") {
				return errors.New("give either --push or --output FILE")
			}
			if push && len(args) == 0 {
				return errors.New("--push needs a name, such as registry.example.com/team/trueweight-backend:v1")
			}
			name := cmp.Or(append(args, cluster.BackendImageName)...)
			backend, err := backendImage(name, arch)
			if err != nil {
				return err
			}
			if push {
				err = backend.Push(cmd.Context())
			} else {
				err = saveImage(backend, output)
			}
			if err != nil {
				return exit.With(exit.CannotRun, err)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), name)
			return err
		},
	}
	cmd.Flags().BoolVar(&push, "push", false, "push the image to its registry, with the credentials of docker login")
	cmd.Flags().StringVarP(&output, "output", "o", "", "save the image as an archive in this `file`")
	cmd.Flags().StringVar(&arch, "arch", runtime.GOARCH, "`architecture` of the cluster's nodes")
	return cmd
}

func backendImage(name, arch string) (*cluster.BackendImage, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, exit.With(exit.CannotRun, fmt.Errorf("find this program: %w", err))
	}
	binary, err := binfmt.LinuxBuild(self, arch)
	if err != nil {
		return nil, exit.With(exit.CannotRun, fmt.Errorf("%w; build it in a checkout with: %s", err, binfmt.BuildCommand(self, arch, "trueweight")))
	}
	return cluster.NewBackendImage(name, binary, arch)
}

func saveImage(backend *cluster.BackendImage, path string) error {
	archive, err := backend.Archive()
	if err != nil {
		return err
	}
	return files.Write(path, archive)
}
