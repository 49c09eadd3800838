package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// ErrNotServed means that the cluster has no CRD for a kind, in any version that the plugin knows.
var ErrNotServed = errors.New("the cluster does not serve this kind: install its Gateway API CRD")

// versions are tried newest first, since an older one may lack fields that a route uses.
var versions = []string{"v1", "v1beta1", "v1alpha3", "v1alpha2"}

// versionLifetime bounds how long an older version stays in use after an upgrade has brought a newer one.
const versionLifetime = time.Minute

type servedVersion struct {
	name  string
	found time.Time
}

func gatewayResource(version, plural string) resource {
	return resource{prefix: "/apis/" + route.Group + "/" + version, plural: plural}
}

// IsMissing reports whether an object does not exist, or cannot because its CRD does not.
func IsMissing(err error) bool {
	return apierrors.IsNotFound(err) || errors.Is(err, ErrNotServed)
}

// unserved tells the 404 for an unknown version from the one for a missing object, which names it.
func unserved(err error) bool {
	var status *apierrors.StatusError
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
}

// served runs a request against the version that the cluster serves. Asking for the object itself needs no
// discovery, and notices at once when a CRD is upgraded.
func (c *Client) served(plural string, do func(resource) error) error {
	if cached, ok := c.versions.Load(plural); ok {
		if v := cached.(servedVersion); time.Since(v.found) < versionLifetime {
			if err := do(gatewayResource(v.name, plural)); !unserved(err) {
				return err
			}
		}
	}
	for _, version := range versions {
		err := do(gatewayResource(version, plural))
		if unserved(err) {
			continue
		}
		if err == nil || apierrors.IsNotFound(err) {
			c.versions.Store(plural, servedVersion{name: version, found: time.Now()})
		}
		return err
	}
	return ErrNotServed
}

// Route reads one route.
func (c *Client) Route(ctx context.Context, kind config.Kind, namespace, name string) (*route.Route, error) {
	var content map[string]any
	err := c.served(kind.Resource(), func(r resource) error { return c.get(ctx, r, namespace, name, &content) })
	if err != nil {
		return nil, err
	}
	return route.New(kind, content), nil
}

// Routes lists the routes that match a label selector.
func (c *Client) Routes(ctx context.Context, kind config.Kind, namespace, selector string) ([]*route.Route, error) {
	return c.routes(ctx, kind, namespace, selector, "", func(*route.Route) bool { return true })
}

// Neighbours lists all routes of a kind in a namespace, without the records of who wrote them, which are most of their size.
func (c *Client) Neighbours(ctx context.Context, kind config.Kind, namespace string) ([]*route.Route, error) {
	return c.routes(ctx, kind, namespace, "", "", dropManagedFields)
}

// LabelledRoutes lists the metadata of the routes that have a label. No namespace means all of them.
func (c *Client) LabelledRoutes(ctx context.Context, kind config.Kind, namespace, labelKey string) ([]*route.Route, error) {
	return c.routes(ctx, kind, namespace, labelKey, metadataOnly, dropManagedFields)
}

func dropManagedFields(r *route.Route) bool {
	r.SetManagedFields(nil)
	return true
}

func (c *Client) routes(ctx context.Context, kind config.Kind, namespace, selector, accept string, keep func(*route.Route) bool) ([]*route.Route, error) {
	var items []map[string]any
	err := c.served(kind.Resource(), func(r resource) (err error) {
		items, err = list(ctx, c, r, namespace, selector, accept, func(item map[string]any) bool { return keep(route.New(kind, item)) })
		return err
	})
	routes := make([]*route.Route, len(items))
	for i, item := range items {
		routes[i] = route.New(kind, item)
	}
	return routes, err
}

// Update replaces a route, unless it has changed since it was read, and returns what the server made of it.
func (c *Client) Update(ctx context.Context, r *route.Route, dryRun bool) (*route.Route, error) {
	stored, err := c.put(ctx, r, r.GetAPIVersion(), dryRun)
	if oldest := route.Group + "/v1alpha2"; apierrors.IsInvalid(err) && !r.Kind.HasHeaders() && r.GetAPIVersion() != oldest {
		// A TCP, TLS or UDP route made through v1alpha2 may have several rules, or no hostname, which v1 refuses.
		if stored, olderErr := c.put(ctx, r, oldest, dryRun); olderErr == nil || apierrors.IsConflict(olderErr) {
			return stored, olderErr
		}
	}
	return stored, err
}

func (c *Client) put(ctx context.Context, r *route.Route, apiVersion string, dryRun bool) (*route.Route, error) {
	content := maps.Clone(r.Object)
	content["apiVersion"] = apiVersion
	body, err := json.Marshal(content)
	if err != nil {
		return nil, fmt.Errorf("encode the route: %w", err)
	}
	req := resource{prefix: "/apis/" + apiVersion, plural: r.Kind.Resource()}.request(c.rest.Put(), r.GetNamespace(), r.GetName()).
		Param("fieldManager", route.FieldManager).SetHeader("Content-Type", "application/json").Body(body)
	if dryRun {
		req.Param("dryRun", "All")
	}
	var stored map[string]any
	if err := decode(req.Do(ctx), &stored); err != nil {
		return nil, err
	}
	return route.New(r.Kind, stored), nil
}

// Rejected reports whether validation or an admission webhook turned down the content of a write.
func Rejected(err error) bool {
	// Admission may answer 403 too, and only its wording tells it from RBAC.
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), " denied ")
}
