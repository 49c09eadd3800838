# Their results stay out of results/, where the table and the gate would take them for the cell's.

.PHONY: mutants
mutants: RESULTS = trials/mutants
mutants: build ## Show that the suite catches eight broken plugins. Takes the variables of e2e that choose a cell
	@go build -buildvcs=false -o bin/mutants ./hack/mutants
	@bin/mutants $(call quote,$(RESULTS)) bin/trueweight run $(RUN_FLAGS)

.PHONY: soak
soak: RESULTS = trials/soak
soak: build ## Cycle 20 Rollouts through promote and abort. DURATION (default 15m), and the variables of e2e
	@TRUEWEIGHT_SOAK=$(call quote,$(DURATION)) bin/trueweight run $(RUN_FLAGS) --focus=soak
