.PHONY: bench
bench: plugin ## Time the plugin, on Linux. PEER names a plugin to compare with, ONLY some of aborts,wave,resync,canaries. PROVIDER, ROUNDS
	go build -buildvcs=false -ldflags='-s -w' -o bin/bench ./hack/bench
	bin/bench --plugin=bin/gatewayapi-plugin $(call flag,peer,PEER) $(call flag,only,ONLY) $(call flag,provider,PROVIDER) $(call flag,rounds,ROUNDS)
