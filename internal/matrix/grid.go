package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/providers"
)

// Grid is one entry under `grids`. It stands for a cell of each provider's current release on each combination of the
// axes' versions. It leaves out those that cannot start, and those that an earlier entry has.
type Grid struct {
	Providers []string `yaml:"providers" jsonschema:"required"`
	// Across names the axes. The other versions are the defaults.
	Across  []string          `yaml:"across" jsonschema:"required"`
	Channel providers.Channel `yaml:"channel"`
	Focus   string            `yaml:"focus"`
}

// maxCells bounds the product of a file's grids.
const maxCells = 1000

var axes = []string{"gatewayAPI", "rollouts", "kubernetes"}

// along returns the row once for each version of an axis.
func (m *Matrix) along(axis string, row Row) (rows []Row) {
	switch axis {
	case "gatewayAPI":
		for _, row.GatewayAPI = range m.GatewayAPI {
			rows = append(rows, row)
		}
	case "rollouts":
		for _, rollouts := range m.Rollouts {
			row.Rollouts = rollouts.Version
			rows = append(rows, row)
		}
	case "kubernetes":
		for _, kubernetes := range m.Kubernetes {
			row.Kubernetes = kubernetes.Version
			rows = append(rows, row)
		}
	}
	return rows
}

// grids checks each grid, and appends its rows to those that are listed.
func (c *checker) grids(m *Matrix) {
	taken := map[string]bool{}
	for _, row := range m.Rows {
		if cell, err := m.resolve(row); err == nil {
			taken[cell.ID()] = true
		}
	}
	budget := maxCells
	for i, grid := range m.Grids {
		path, known := fmt.Sprintf("grids[%d]", i), len(c.problems)
		rows := c.gridRows(m, path, grid)
		for _, axis := range c.axes(path+".across", grid.Across) {
			var product []Row
			for _, row := range rows {
				if product = append(product, m.along(axis, row)...); len(product) > budget {
					c.at(path, "the grids so far have more than the limit of %d cells: name fewer providers or axes", maxCells)
					return
				}
			}
			rows = product
		}
		if budget -= len(rows); len(c.problems) > known {
			continue
		}
		for _, row := range rows {
			// All names are known by now, so an error means that the release does not start on those CRDs.
			if cell, err := m.resolve(row); err == nil && !taken[cell.ID()] {
				taken[cell.ID()], m.Rows = true, append(m.Rows, row)
			}
		}
	}
}

// gridRows returns a row for the current release of each of the grid's providers.
func (c *checker) gridRows(m *Matrix, path string, grid Grid) (rows []Row) {
	c.channel(path, &grid.Channel)
	c.filter(path+".focus", grid.Focus)
	if len(grid.Providers) == 0 {
		c.at(path+".providers", "needs at least one entry")
	}
	for i, name := range grid.Providers {
		if provider, err := m.pickProvider(name); err != nil {
			c.at(fmt.Sprintf("%s.providers[%d]", path, i), "%v", err)
		} else {
			rows = append(rows, Row{Provider: provider.Name, Version: provider.Releases[0].Version, Channel: grid.Channel, Focus: grid.Focus, grid: path})
		}
	}
	return rows
}

func (c *checker) axes(path string, typed []string) (named []string) {
	if len(typed) == 0 {
		c.at(path, "needs at least one of %s", strings.Join(axes, ", "))
	}
	for _, name := range typed {
		if i := slices.IndexFunc(axes, func(axis string) bool { return strings.EqualFold(axis, name) }); i < 0 {
			c.at(path, "unknown axis %.64q: %s", name, Suggest(name, axes))
		} else if !slices.Contains(named, axes[i]) {
			named = append(named, axes[i])
		}
	}
	return named
}

// path says where the row was written.
func (r Row) path(index int) string {
	if r.grid != "" {
		return r.grid
	}
	return fmt.Sprintf("cells[%d]", index)
}
