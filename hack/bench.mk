.PHONY: bench
bench: plugin ## Time an idle resync, a wave of canaries and 500 in progress, on Linux. PEER names a plugin to compare with, ONLY some of resync,wave,canaries
	go build -buildvcs=false -ldflags='-s -w' -o bin/bench ./hack/bench
	bin/bench --plugin=bin/gatewayapi-plugin $(call flag,peer,PEER) $(call flag,only,ONLY) $(call flag,provider,PROVIDER)
