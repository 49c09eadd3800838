.PHONY: bench
bench: plugin ## Time an idle resync and an abort, on Linux. PEER names another plugin binary to compare with
	go run ./hack/bench --plugin=bin/gatewayapi-plugin $(call flag,peer,PEER)
