package rehearse

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/traffic"
)

// match is one entry of a rule's matches, with the API's defaults filled in.
type match struct {
	protocol traffic.Protocol
	// path is for HTTP, and service and call are for gRPC.
	path, service, call condition
	method              string
	headers, query      []condition
}

func newMatch(protocol traffic.Protocol, written gatewayv1.HTTPRouteMatch) match {
	m := match{protocol: protocol, method: string(ptr.Deref(written.Method, ""))}
	writtenPath := ptr.Deref(written.Path, gatewayv1.HTTPPathMatch{})
	switch value := ptr.Deref(writtenPath.Value, "/"); protocol {
	case traffic.HTTP:
		m.path = condition{kind: string(ptr.Deref(writtenPath.Type, prefix)), value: value}
	case traffic.GRPC:
		service, call, _ := strings.Cut(strings.TrimPrefix(value, "/"), "/")
		for part, value := range map[*condition]string{&m.service: service, &m.call: call} {
			if value != "" {
				*part = condition{kind: string(ptr.Deref(writtenPath.Type, exact)), value: value}
			}
		}
	}
	for _, h := range written.Headers {
		m.headers = append(m.headers, condition{http.CanonicalHeaderKey(string(h.Name)), string(ptr.Deref(h.Type, exact)), h.Value})
	}
	for _, q := range written.QueryParams {
		m.query = append(m.query, condition{string(q.Name), string(ptr.Deref(q.Type, exact)), q.Value})
	}
	return m
}

func (m match) accepts(r traffic.Request) bool {
	rawPath, rawQuery, _ := strings.Cut(r.Path, "?")
	service, call, _ := strings.Cut(strings.TrimPrefix(rawPath, "/"), "/")
	query, _ := url.ParseQuery(rawQuery)
	return m.path.accepts(rawPath) && m.service.accepts(service) && m.call.accepts(call) && (m.method == "" || m.method == r.Method) &&
		hasHeaders(r, m.headers) &&
		!slices.ContainsFunc(m.query, func(c condition) bool { return !query.Has(c.name) || !c.accepts(query.Get(c.name)) })
}

func hasHeaders(r traffic.Request, headers []condition) bool {
	return !slices.ContainsFunc(headers, func(c condition) bool {
		value, sent := r.Header[c.name]
		return !sent || !c.accepts(value)
	})
}

// compare orders matches by the API's precedence. The API leaves the place of a regex path open. This puts it between
// exact paths and prefixes, and calls it unsettled among other regexes.
func (m match) compare(o match) (order int, settled bool) {
	rank := func(m match) []int {
		return []int{
			slices.Index([]string{prefix, regex, exact}, m.path.kind), len(m.path.value), min(1, len(m.method)),
			len(m.service.value), len(m.call.value), len(m.headers), len(m.query),
		}
	}
	return slices.Compare(rank(m), rank(o)), m.path.kind != regex || o.path.kind != regex || m.path == o.path
}

// candidates returns requests that meet the match, the plainest first.
func (m match) candidates() ([]traffic.Request, error) {
	if !m.protocol.PerRequest() {
		return []traffic.Request{{Protocol: m.protocol}}, nil
	}
	paths, err := m.paths()
	if err != nil {
		return nil, err
	}
	methods, err := m.methods()
	if err != nil {
		return nil, err
	}
	header, err := headerValues(m.headers)
	if err != nil {
		return nil, err
	}
	var requests []traffic.Request
	for _, method := range methods {
		for _, path := range paths {
			requests = append(requests, traffic.Request{Protocol: m.protocol, Method: method, Path: path, Header: header})
		}
	}
	return requests, nil
}

func (m match) methods() ([]string, error) {
	switch {
	case m.protocol == traffic.GRPC:
		return []string{http.MethodPost}, nil
	case m.method == "":
		return []string{http.MethodGet, http.MethodPost, http.MethodPut}, nil
	case m.method == http.MethodHead || m.method == http.MethodConnect || m.method == http.MethodTrace:
		return nil, fmt.Errorf("the answer to a %s request does not say which pod gave it", m.method)
	}
	return []string{m.method}, nil
}

// paths returns paths with their query.
func (m match) paths() ([]string, error) {
	var paths []string
	if m.protocol == traffic.HTTP {
		paths = m.path.examples()
	} else {
		for _, service := range m.service.examples() {
			for _, call := range m.call.examples() {
				paths = append(paths, "/"+service+"/"+call)
			}
		}
	}
	if paths = slices.DeleteFunc(paths, func(p string) bool { return !plainPath(p) }); len(paths) == 0 {
		return nil, errors.New("no plain path was found that it matches")
	}
	query := url.Values{}
	for _, c := range m.query {
		values := slices.DeleteFunc(c.examples(), func(value string) bool { return value == "" })
		if len(values) == 0 {
			return nil, fmt.Errorf("no value was found for its query parameter %s", c.name)
		}
		// Of two conditions on one name, the API heeds the first.
		if !query.Has(c.name) {
			query.Set(c.name, values[0])
		}
	}
	if len(query) > 0 {
		for i := range paths {
			paths[i] += "?" + query.Encode()
		}
	}
	return paths, nil
}

// plainPath reports whether a path is sent as it is written, and no gateway normalises it.
func plainPath(p string) bool {
	parsed, err := url.ParseRequestURI(p)
	return err == nil && strings.HasPrefix(p, "/") && parsed.EscapedPath() == p && (path.Clean(p) == p || p != "//" && path.Clean(p)+"/" == p)
}

// reservedHeaders frame the request, so the client sets them itself.
var reservedHeaders = []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Expect", "Trailer"}

func headerValues(conditions []condition) (map[string]string, error) {
	header := map[string]string{}
	for _, c := range conditions {
		if slices.Contains(reservedHeaders, c.name) || strings.HasPrefix(c.name, ":") {
			return nil, fmt.Errorf("the header %s cannot be chosen freely", c.name)
		}
		values := slices.DeleteFunc(c.examples(), func(value string) bool {
			return value == "" || value != strings.TrimSpace(value) || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
		})
		if len(values) == 0 {
			return nil, fmt.Errorf("no value was found for its header %s", c.name)
		}
		if _, set := header[c.name]; !set {
			header[c.name] = values[0]
		}
	}
	return header, nil
}
