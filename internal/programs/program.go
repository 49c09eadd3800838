// Package programs obtains the pinned programs and manifests that cells run, once, into the user's cache folder.
package programs

// Program is one pinned program or bundle of manifests.
type Program struct{}
