package providers

// Host is the embedded cluster, as a provider sees it.
type Host interface{}
