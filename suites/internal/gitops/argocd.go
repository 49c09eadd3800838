package gitops

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/suites/framework/target"
)

// ArgoCD returns that tool.
func ArgoCD() Tool {
	return Tool{Name: "Argo CD", System: target.ArgoCD, FieldManager: "argocd-controller", Follow: followWithArgoCD}
}

// Argo CD removes this annotation once it has refreshed.
const refreshAnnotation = "argocd.argoproj.io/refresh"

type application struct{ object }

func followWithArgoCD(ctx context.Context, c client.Client, source Source) ([]client.Object, Syncer, error) {
	objects, err := recipe(ctx, c, target.ArgoCD, source)
	if err != nil {
		return nil, nil, err
	}
	app := application{objects[0]}
	if !source.Recipe {
		app.remove("ignoreDifferences")
		app.remove("syncPolicy.syncOptions")
	}
	return []client.Object{app.Unstructured}, app, errors.Join(app.set("source.repoURL", source.URL), app.set("destination.namespace", source.Namespace))
}

func (a application) Refresh(ctx context.Context) error {
	return a.annotate(ctx, refreshAnnotation, "normal")
}

// state has the fields of several parts of an Application's status.
type state struct {
	Status   string `json:"status"`
	Revision string `json:"revision"`
	Phase    string `json:"phase"`
	Message  string `json:"message"`
}

func (a application) InSync(ctx context.Context, revision string) error {
	live, err := read[struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   struct {
			Sync           state   `json:"sync"`
			OperationState state   `json:"operationState"`
			Conditions     []state `json:"conditions"`
		} `json:"status"`
	}](ctx, a.object)
	switch status := live.Status; {
	case err != nil:
		return err
	case live.Metadata.Annotations[refreshAnnotation] != "":
		return errors.New("it has not refreshed")
	case status.Sync.Status != "Synced" || status.Sync.Revision != revision || status.OperationState.Phase == "Running":
		return fmt.Errorf("the status %+v", status)
	}
	return nil
}
