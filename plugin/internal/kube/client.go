// Package kube is the plugin's access to the API server. It speaks plain JSON over one REST client, because
// the typed clientset and the discovery client would each double the size of the binary.
package kube

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Limit is a request rate. A negative QPS is no limit, and zeros are client-go's defaults.
type Limit struct {
	QPS   float32
	Burst int
}

// Client reads and writes what the plugin needs. It is safe for concurrent use.
type Client struct {
	rest *rest.RESTClient
	// versions maps a Gateway API resource to the servedVersion that last answered.
	versions sync.Map
}

// DefaultConfig uses the default kubeconfig rules, then in-cluster credentials.
func DefaultConfig() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	cfg, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("find credentials for the cluster: %w", err)
	}
	return cfg, nil
}

// New returns a client with a rate limit of its own. It sends no request.
func New(cfg *rest.Config, limit Limit) (*Client, error) {
	cfg = dynamic.ConfigFor(cfg)
	cfg.QPS, cfg.Burst = limit.QPS, limit.Burst
	cfg.ContentType, cfg.AcceptContentTypes = "application/json", "application/json"
	cfg.UserAgent = "gatewayAPI (trueweight)"
	// Older CRDs warn of every rule name that they drop, and newer servers of every read of Endpoints.
	cfg.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(cfg)
	if err != nil {
		return nil, fmt.Errorf("make a client for the cluster: %w", err)
	}
	return &Client{rest: client}, nil
}

// resource is where a kind of object is served.
type resource struct{ prefix, plural string }

func (r resource) request(req *rest.Request, namespace, name string) *rest.Request {
	req = req.AbsPath(r.prefix).NamespaceIfScoped(namespace, namespace != "").Resource(r.plural)
	if name != "" {
		req = req.Name(name)
	}
	return req
}

func (c *Client) get(ctx context.Context, r resource, namespace, name string, into any) error {
	if name == "" {
		return fmt.Errorf("get %s: no name", r.plural)
	}
	return decode(r.request(c.rest.Get(), namespace, name).Do(ctx), into)
}

const metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

// list reads in pages, and keeps only the items that keep accepts, so that a long list costs little memory.
func list[T any](ctx context.Context, c *Client, r resource, namespace, selector, accept string, keep func(T) bool) ([]T, error) {
	var kept []T
	for next := ""; ; {
		req := r.request(c.rest.Get(), namespace, "").Param("limit", "100").Param("labelSelector", selector).Param("continue", next)
		if accept != "" {
			req.SetHeader("Accept", accept)
		}
		var page struct {
			Metadata struct {
				Continue string `json:"continue"`
			} `json:"metadata"`
			Items []T `json:"items"`
		}
		if err := decode(req.Do(ctx), &page); err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			if keep == nil || keep(item) {
				kept = append(kept, item)
			}
		}
		if next = page.Metadata.Continue; next == "" {
			return kept, nil
		}
	}
}

func decode(result rest.Result, into any) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw() // Its error is the one above.
	return json.Unmarshal(body, into)
}
