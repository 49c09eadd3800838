package existing

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trueweight/trueweight/suites/framework/feature"
)

// address is where a listener is reached. No port means the listener's own.
type address struct{ host, port string }

// addresses are by listener name. The empty name holds the one that was given for no listener.
type addresses map[string]address

func parseAddresses(typed []string) (addresses, error) {
	all := addresses{}
	for _, text := range typed {
		listener, rest, named := strings.Cut(strings.TrimSpace(text), "=")
		if !named {
			listener, rest = "", listener
		}
		parsed, ok := parseAddress(strings.TrimSuffix(strings.TrimPrefix(rest, "http://"), "/"))
		if !ok {
			return nil, fmt.Errorf("--address %q is not HOST, HOST:PORT or LISTENER=HOST:PORT", text)
		}
		if _, twice := all[listener]; twice {
			return nil, fmt.Errorf("--address %q is the second for the same listener: give each further one as LISTENER=HOST:PORT", text)
		}
		all[listener] = parsed
	}
	return all, nil
}

func parseAddress(text string) (address, bool) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.Trim(text, "[]")
	} else if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return address{}, false
	}
	_, notIP := netip.ParseAddr(host)
	return address{host, port}, notIP == nil || len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(host, ".")))) == 0
}

// parseFeatures returns nil if none were typed. "none" names the empty set.
func parseFeatures(typed []string) (feature.Set, error) {
	if len(typed) == 0 {
		return nil, nil
	}
	set := feature.Set{}
	for _, text := range typed {
		text = strings.TrimSpace(text)
		if name, err := feature.Parse(text); err == nil {
			set[name] = true
		} else if !strings.EqualFold(text, "none") && text != "" {
			return nil, fmt.Errorf("--features: %w, or none", err)
		}
	}
	return set, nil
}

// parseDomain also takes the domain as a listener's hostname spells it.
func parseDomain(typed string) (string, error) {
	domain := strings.Trim(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), "*"), ".")
	if typed != "" && len(validation.IsDNS1123Subdomain(domain)) > 0 {
		return "", fmt.Errorf("--domain %q is not a domain name such as test.example.com", typed)
	}
	return domain, nil
}
