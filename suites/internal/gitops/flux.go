package gitops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// Flux returns that tool.
func Flux() Tool {
	return Tool{Name: "Flux", System: target.Flux, FieldManager: "kustomize-controller", Follow: followWithFlux}
}

type kustomization struct {
	object
	repository object
	// request identifies the last refresh.
	request string
}

func followWithFlux(ctx context.Context, c client.Client, source Source) ([]client.Object, Syncer, error) {
	objects, err := recipe(ctx, c, target.Flux, source)
	if err != nil {
		return nil, nil, err
	}
	k := &kustomization{repository: objects[0], object: objects[1]}
	if !source.Recipe {
		k.remove("ignore")
	}
	return []client.Object{k.repository.Unstructured, k.Unstructured}, k, errors.Join(
		k.repository.set("url", source.URL), k.set("sourceRef.name", source.Namespace), k.set("targetNamespace", source.Namespace),
		// Flux heals only at this interval, so at the recipe's a spec would pass because Flux was waiting.
		k.set("interval", "2s"),
	)
}

func (k *kustomization) Refresh(ctx context.Context) error {
	const key = "reconcile.fluxcd.io/requestedAt"
	k.request = time.Now().Format(time.RFC3339Nano)
	return errors.Join(k.repository.annotate(ctx, key, k.request), k.annotate(ctx, key, k.request))
}

func (k *kustomization) InSync(ctx context.Context, revision string) error {
	live, err := read[struct {
		Status struct {
			Handled    string             `json:"lastHandledReconcileAt"`
			Applied    string             `json:"lastAppliedRevision"`
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}](ctx, k.object)
	switch status := live.Status; {
	case err != nil:
		return err
	case status.Handled != k.request || !strings.HasSuffix(status.Applied, revision) || !meta.IsStatusConditionTrue(status.Conditions, "Ready"):
		return fmt.Errorf("the revision %q, with the conditions %s", status.Applied, kube.Conditions(status.Conditions))
	}
	return nil
}
