// Package kube is the harness's typed access to a cluster, on top of e2e-framework's klient.
package kube

import (
	"fmt"
	"net"
	"sync"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/klient/wait/conditions"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// FieldOwner is the field manager of the harness's writes.
const FieldOwner = "trueweight"

// Client reads and writes one cluster. It is safe for concurrent use.
type Client struct {
	client.Client
	Config *rest.Config

	conditions *conditions.Condition
}

// klient uses client-go's global scheme, so the other API groups must be added there.
var registerTypes = sync.OnceValue(func() error {
	builder := runtime.NewSchemeBuilder(apiextensionsv1.AddToScheme, rolloutsv1.AddToScheme, gatewayv1.Install)
	return builder.AddToScheme(scheme.Scheme)
})

// Connect opens the named kubeconfig and no other. An empty context means the file's current one.
func Connect(dialer net.Dialer, kubeconfig, context string) (*Client, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig},
		&clientcmd.ConfigOverrides{CurrentContext: context},
	).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig %s: %w", kubeconfig, err)
	}
	// A plain dialer is left out, since client-go has its own with timeouts, and shares connections only with that.
	if dialer.ControlContext != nil {
		config.Dial = dialer.DialContext
	}
	return New(config)
}

// New returns a client that does not limit its own request rate.
func New(config *rest.Config) (*Client, error) {
	if err := registerTypes(); err != nil {
		return nil, fmt.Errorf("register API types: %w", err)
	}
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	c, err := klient.New(config)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	// Resources(namespace) changes one shared object and so races; the client below it does not.
	return &Client{Client: c.Resources().GetControllerRuntimeClient(), Config: config, conditions: conditions.New(c.Resources())}, nil
}
