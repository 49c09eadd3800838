package report

import (
	"encoding/json"
	"fmt"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/outcome"
)

// The JSON table has types of its own, so that it stays as it is when the report's change.
type (
	jsonTable struct {
		Format      string            `json:"format"`
		Version     int               `json:"version"`
		Cells       []jsonCell        `json:"cells"`
		Community   []jsonCell        `json:"community,omitempty"`
		Regressions []jsonRegression  `json:"regressions"`
		Proposals   []string          `json:"proposals,omitempty"`
		Waivers     []Waiver          `json:"waivers"`
		SetAside    []result.SetAside `json:"setAside,omitempty"`
	}
	jsonCell struct {
		ID              string                     `json:"id"`
		Provider        string                     `json:"provider"`
		ProviderVersion string                     `json:"providerVersion"`
		GatewayAPI      string                     `json:"gatewayAPI"`
		Channel         string                     `json:"channel"`
		Rollouts        string                     `json:"rollouts"`
		Kubernetes      string                     `json:"kubernetes"`
		Required        bool                       `json:"required"`
		Outcome         outcome.Outcome            `json:"outcome"`
		Summary         string                     `json:"summary"`
		Outdated        string                     `json:"outdated,omitempty"`
		Focus           string                     `json:"focus,omitempty"`
		Cluster         string                     `json:"cluster,omitempty"`
		Attempt         string                     `json:"attempt,omitempty"`
		Date            string                     `json:"date,omitempty"`
		Plugin          string                     `json:"plugin,omitempty"`
		PluginSHA256    string                     `json:"pluginSHA256,omitempty"`
		Command         string                     `json:"command"`
		ChangedSettings []providers.ChangedSetting `json:"changedSettings,omitempty"`
		Components      []result.Component         `json:"components,omitempty"`
		Specs           []jsonSpec                 `json:"specs,omitempty"`
	}
	jsonSpec struct {
		ID       string            `json:"id"`
		Topic    string            `json:"topic"`
		Outcome  outcome.Outcome   `json:"outcome"`
		Reason   string            `json:"reason,omitempty"`
		Failures []outcome.Failure `json:"failures,omitempty"`
	}
	jsonRegression struct {
		Cell    string   `json:"cell"`
		Losses  []string `json:"losses"`
		Changes []string `json:"changes"`
	}
)

// JSON returns the table for other programs, without the traffic.
func (report *Report) JSON() ([]byte, error) {
	table := jsonTable{
		Format: "trueweight-compatibility", Version: 1,
		Regressions: []jsonRegression{}, Waivers: append([]Waiver{}, report.Waivers...), SetAside: report.SetAside, Proposals: report.Proposals,
	}
	for _, e := range where(report.Entries, func(e *Entry) bool { return !e.Extra }) {
		cell := jsonCell{
			ID: e.Cell.ID(), Provider: e.Cell.Provider, ProviderVersion: e.Cell.Release.Version,
			GatewayAPI: e.Cell.GatewayAPI, Channel: string(e.Cell.Channel), Rollouts: e.Cell.Rollouts.Version,
			Kubernetes: e.Cell.Kubernetes.Version, Required: e.Cell.Required,
			Outcome: e.Outcome(), Summary: e.Summary(), Outdated: e.Outdated, Focus: e.Focus,
			Cluster: e.Cluster, Date: e.Date(), Plugin: e.Plugin, PluginSHA256: e.PluginSHA256, Command: e.Command, Components: e.Components,
			ChangedSettings: e.ChangedSettings,
		}
		if cell.Date != "" {
			cell.Attempt = e.Attempt()
		}
		for _, spec := range e.Specs {
			cell.Specs = append(cell.Specs, jsonSpec{spec.ID, spec.Topic, spec.Outcome, spec.Reason, spec.Failures})
		}
		if e.Community {
			table.Community = append(table.Community, cell)
		} else {
			table.Cells = append(table.Cells, cell)
		}
	}
	for _, r := range report.Regressions {
		table.Regressions = append(table.Regressions, jsonRegression{r.Entry.Cell.ID(), r.texts(), append([]string{}, r.Changes...)})
	}
	data, err := json.MarshalIndent(table, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("render the table as JSON: %w", err)
	}
	return append(data, '\n'), nil
}
