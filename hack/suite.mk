# Their results stay out of results/, where the table and the gate would take them for the cell's.

.PHONY: mutants
mutants: RESULTS = trials/mutants
mutants: build ## Show that the suite catches deliberately broken plugins. Takes the variables of e2e that choose a cell
	@go build -buildvcs=false -o bin/mutants ./hack/mutants
	@bin/mutants $(call quote,$(RESULTS)) bin/trueweight run $(RUN_FLAGS)

.PHONY: soak
soak: RESULTS = trials/soak
soak: build ## Cycle 20 Rollouts through promote and abort. DURATION (default 15m), and the variables of e2e
	@TRUEWEIGHT_SOAK=$(call quote,$(DURATION)) bin/trueweight run $(RUN_FLAGS) --focus=soak

# Only the specs and the framework lose their optimisation, so the rest comes from the build cache.
.PHONY: debug
debug: export RESULTS = trials/debug
debug: go ## Run the specs of FOCUS in one process under Delve. Takes the variables of e2e
	@command -v dlv >/dev/null || { echo 'dlv is not on PATH: run go install github.com/go-delve/delve/cmd/dlv@latest' >&2; exit 3; }
	go test -c -o bin/suites.test -gcflags='./suites/...=-N -l' ./suites
	@printf 'config substitute-path %s "%s"\n' "$$(go list -m)" $(call quote,$(CURDIR)) >bin/dlv-init
	dlv exec --init bin/dlv-init $(DLV_ARGS) bin/suites.test -- -test.run=TestE2E -ginkgo.v -ginkgo.silence-skips -ginkgo.timeout=24h
