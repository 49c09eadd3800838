package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// field stores one key's value, or says what is wrong with it and stores nothing.
type field func(json.RawMessage) error

type fields map[string]field

// decoder reads objects key by key, so that one bad value does not lose the others.
type decoder struct {
	warnings []string
	errs     []error
	failed   []string
}

func (d *decoder) fail(path string, err error) {
	d.failed = append(d.failed, path)
	d.errs = append(d.errs, fmt.Errorf("plugin config key %s %w", path, err))
}

// object ignores the case of keys and null values, as encoding/json does.
func (d *decoder) object(prefix string, raw json.RawMessage, known fields) error {
	var values map[string]json.RawMessage
	if json.Unmarshal(raw, &values) != nil {
		return errors.New("must be a map of keys and values")
	}
	keys := slices.Sorted(maps.Keys(known))
	spelt := map[string]string{}
	for _, given := range slices.Sorted(maps.Keys(values)) {
		i := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, given) })
		if i < 0 {
			d.warnings = append(d.warnings, fmt.Sprintf("unknown key %.80q is ignored%s", prefix+given, hint(given, keys)))
			continue
		}
		key := keys[i]
		if string(values[given]) == "null" {
			continue
		}
		if other, ok := spelt[key]; ok {
			d.warnings = append(d.warnings, fmt.Sprintf("%q and %q are the same key: remove one", prefix+other, prefix+given))
		}
		spelt[key] = given
		if err := known[key](values[given]); err != nil {
			d.fail(prefix+key, err)
		}
	}
	return nil
}

func value[T any](into *T, want string) field {
	return func(raw json.RawMessage) error {
		var v T
		if json.Unmarshal(raw, &v) != nil {
			return fmt.Errorf("must be %s, not %.80s", want, strings.Join(strings.Fields(string(raw)), " "))
		}
		*into = v
		return nil
	}
}

// checked decodes a T and hands it to store, which may refuse it.
func checked[T any](want string, store func(T) error) field {
	return func(raw json.RawMessage) error {
		var v T
		if err := value(&v, want)(raw); err != nil {
			return err
		}
		return store(v)
	}
}

// optional is for a key whose zero value differs from its absence.
func optional[T any](into **T, read func(*T) field) field {
	return func(raw json.RawMessage) error {
		v := new(T)
		err := read(v)(raw)
		if err == nil {
			*into = v
		}
		return err
	}
}

func boolean(into *bool) field {
	return value(into, "true or false, without quotes")
}

// text treats the empty string as unset.
func text(into *string, problems func(string) []string) field {
	return checked("a string", func(s string) error {
		if found := problems(s); s != "" && len(found) > 0 {
			return fmt.Errorf("has the invalid value %.80q: %s", s, found[0])
		}
		*into = s
		return nil
	})
}

func integer(into *int64, lowest, highest int64) field {
	want := fmt.Sprintf("a whole number from %d to %d", lowest, highest)
	return checked(want, func(n int64) error {
		if n < lowest || n > highest {
			return fmt.Errorf("must be %s, not %d", want, n)
		}
		*into = n
		return nil
	})
}

func duration(into *time.Duration, longest time.Duration) field {
	want := fmt.Sprintf("a duration with a unit, from 0s to %.0fh", longest.Hours())
	return checked(want, func(s string) error {
		d, err := time.ParseDuration(s)
		if err != nil || d < 0 || d > longest {
			return fmt.Errorf("must be %s, not %.80q", want, s)
		}
		*into = d
		return nil
	})
}

// choice takes one of the words, in any case. It treats the empty string as unset.
func choice[T any](into *T, meanings map[string]T) field {
	words := slices.Sorted(maps.Keys(meanings))
	want := strings.Join(words, " or ")
	return checked(want, func(s string) error {
		if i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, s) }); i >= 0 {
			*into = meanings[words[i]]
		} else if s != "" {
			return fmt.Errorf("must be %s, not %.80q", want, s)
		}
		return nil
	})
}

// names accepts one name or a list of them.
func names(into *[]string) field {
	return func(raw json.RawMessage) error {
		var one string
		if json.Unmarshal(raw, &one) == nil {
			if one != "" {
				*into = []string{one}
			}
			return nil
		}
		// An abort goes on despite a bad value, and an empty list would then mean every rule.
		*into = []string{"(invalid)"}
		return checked("a rule's name or a list of names", func(list []string) error {
			if slices.Contains(list, "") {
				return errors.New("lists an empty name: remove it")
			}
			*into = list
			return nil
		})(raw)
	}
}
