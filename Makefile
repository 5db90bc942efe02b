# The usual jobs. CMake does the building; see docs/development.md.

BUILD ?= build
WERROR ?= OFF
FUZZ_SECONDS ?= 30
JOBS ?= $(shell nproc)
export GPUTAP_CACHE ?= $(HOME)/.cache/gputap
PYTHON := $(GPUTAP_CACHE)/venv/bin/python3

# $(call build,FOLDER,CMAKE OPTIONS[,TARGET]). A folder keeps the generator that it began with.
define build
cmake -B "$(1)" $(2) $(CMAKE_OPTIONS) $$(test -f "$(1)/CMakeCache.txt" || ! command -v ninja >/dev/null || echo -GNinja)
cmake --build "$(1)" -j $(JOBS) $(if $(3),--target $(3))
endef

WITH_TESTS = -DGT_TESTS=ON -DGT_WERROR=$(WERROR)
# ctest has the same cases, and starts Python anew for each.
pytest = GPUTAP_BUILD="$(1)" "$(PYTHON)" -m pytest -q --dist worksteal -o cache_dir="$(1)/pytest"
ADDRESS_AND_UNDEFINED = address,undefined
FOR_FUZZING = -DCMAKE_C_COMPILER=clang -DGT_SANITIZE=fuzzer-no-link,address,undefined
FUZZ = -max_len=96 -len_control=0 -max_total_time=$(FUZZ_SECONDS) -artifact_prefix="$(BUILD)-fuzz/"

.PHONY: all deps demo test test-full test-build lint fuzz dist check-gpu bench clean
.NOTPARALLEL:

all:
	$(call build,$(BUILD))

deps:
	scripts/install build

demo:
	scripts/install demo
	$(call build,$(BUILD))
	"$(BUILD)/bin/gputap" record -o "$(BUILD)/demo.gputap" -- "$(BUILD)/samples/heat"
	"$(BUILD)/bin/gputap" report "$(BUILD)/demo.gputap"

NEEDS = test
test-full: NEEDS = test-full

test-build:
	scripts/install $(NEEDS)
	$(call build,$(BUILD),$(WITH_TESTS))

lint: test-build
	scripts/lint "$(BUILD)"

# One build serves the lint and the tests. The stand-in's GPU is a thread, so a case that fails beside
# another gets one run alone.
test:
	scripts/install $(NEEDS)
	$(call build,$(BUILD)-asan,$(WITH_TESTS) -DGT_SANITIZE=$(ADDRESS_AND_UNDEFINED))
	scripts/lint "$(BUILD)-asan"
	$(call build,$(BUILD)-tsan,-DGT_TESTS=ON -DGT_SANITIZE=thread,tests-ring_stress)
	"$(BUILD)-tsan/tests/ring_stress"
	$(call pytest,$(BUILD)-asan) -m 'not full and not gpu' -n $(JOBS) || \
		$(call pytest,$(BUILD)-asan) -m 'not full and not gpu' --last-failed

test-full: test test-build fuzz dist
	$(call pytest,$(BUILD)) -m 'full and not gpu' -n $(JOBS)

fuzz:
	scripts/install fuzz
	$(call build,$(BUILD)-fuzz,-DGT_TESTS=ON $(FOR_FUZZING),tests-fuzz_trace tests-fuzz_ring \
		tests-fuzz_counters)
	FUZZ_TRACE=tests/traces/format-1.gputap "$(BUILD)-fuzz/tests/fuzz_trace" $(FUZZ)
	"$(BUILD)-fuzz/tests/fuzz_ring" $(FUZZ)
	"$(BUILD)-fuzz/tests/fuzz_counters" $(FUZZ)

dist:
	scripts/install dist
	scripts/dist "$(BUILD)-dist" dist $(CMAKE_OPTIONS)

# With PREBUILT=1, BUILD was made elsewhere, and this machine needs only Python and pytest.
check-gpu: $(if $(PREBUILT),,test-build)
	GPUTAP_BUILD="$(BUILD)" $(if $(PREBUILT),python3,"$(PYTHON)") -m pytest -m gpu -rs

bench: $(if $(PREBUILT),,test-build)
	GPUTAP_BUILD="$(BUILD)" $(if $(PREBUILT),python3,"$(PYTHON)") -m bench $(ARGS)

clean:
	rm -rf "$(BUILD)" "$(BUILD)-asan" "$(BUILD)-tsan" "$(BUILD)-fuzz" "$(BUILD)-dist" dist
