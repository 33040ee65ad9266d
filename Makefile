# Each target first installs the Debian packages that it lacks (see scripts/need).
.PHONY: all demo test lint sanitize calibration unseen race bench-groups modflow test-pyemu fuzz clean

all:
	@scripts/need build
	@cmake --preset release --log-level=WARNING >/dev/null
	@cmake --build build

demo: all
	build/retrodict run examples/puromycin/puromycin.toml

test:
	@scripts/need build test
	@cmake --preset release --log-level=WARNING -DRETRODICT_TESTS=ON >/dev/null
	@cmake --build build --target all tests
	ctest --test-dir build --output-on-failure --parallel $$(nproc)

lint:
	@scripts/need build package lint
	@scripts/python-tools
	scripts/check-layers
	git ls-files '*.c' '*.cc' '*.h' | xargs clang-format-19 --dry-run --Werror
	build/venv/bin/ruff format --check .
	build/venv/bin/ruff check .
	build/venv/bin/mypy
	scripts/lint

# The unit tests, under the address and undefined-behaviour sanitizers. Those left out run the
# same code many times, to measure a bias or a rate or to scan a range, and would take minutes.
REPETITIVE := Nuts.HasNoSmallBias*:Pcn.KeepsItsStep*:Asymptotics.ARidge*:Transport.GivesAnHonest*
REPETITIVE := $(REPETITIVE):Tune.*Peaks*:Tune.FindsAScale*:Tune.FindsSeveral*:*.ErrorBars*
REPETITIVE := $(REPETITIVE):Penalty.AConstantThatDiverges*:*IsHonest:CrossedEffects.Binary*:Groups.EachWith*:*.AreSampledByChains
REPETITIVE := $(REPETITIVE):*.KeepTheTailOf*:*.SolveBackwards*/2:Flags.ABlowUp*
sanitize: export GTEST_FILTER := -$(REPETITIVE)
sanitize:
	@scripts/need build test
	@cmake --preset sanitize --log-level=WARNING >/dev/null
	@cmake --build build-sanitize --target tests
	ctest --test-dir build-sanitize --output-on-failure --parallel $$(nproc) --label-regex unit

# Are the error bars honest? SEEDS=30 gives the table in docs/trust.md.
SEEDS ?= 200
SLOW_SEEDS ?= 20
CALIBRATE := tests/reference/check.py --auto-evidence $(addprefix --without ,hard varied slips costly)
calibration: all
	@status=0; for options in "" "-- --thrifty"; do \
	  (set -x; $(CALIBRATE) --without slow --seeds $(SEEDS) $$options) || status=1; \
	  (set -x; $(CALIBRATE) slow --seeds $(SLOW_SEEDS) $$options) || status=1; \
	done; exit $$status

# Random problems with known answers (docs/trust.md). UNSEEN="--set quick" runs the first 50.
unseen: all
	@scripts/need package
	@scripts/python-tools
	build/venv/bin/pytest --quiet bench/trust
	build/venv/bin/python bench/trust/unseen.py $(UNSEEN)

# Hours in full: RACE="--contestants retrodict dynesty --seeds 1" runs a part (docs/race.md).
race: all
	bench/race/install
	build-race/venv/bin/python bench/race/race.py $(RACE)
	build-race/venv/bin/python bench/race/standings.py

# Hierarchies, beside lme4 and nutpie (docs/performance.md). HIERARCHIES=--quick takes one seed.
bench-groups: all
	@scripts/need groups
	python3 -m venv build-groups/venv
	build-groups/venv/bin/pip install --quiet --requirement bench/groups/requirements.txt
	bench/groups/run.py $(HIERARCHIES)

# Fields, beside SciPy, nutpie and iterative_ensemble_smoother (docs/performance.md): FIELDS=--quick
.PHONY: bench-fields
bench-fields: all
	@scripts/need package bench
	python3 -m venv build-fields/venv
	build-fields/venv/bin/pip install --quiet --requirement bench/fields/requirements.txt
	build-fields/venv/bin/python bench/fields/fields.py $(FIELDS)

# Where mf6 is not on the PATH, micromamba installs it from conda-forge (docs/pest.md).
modflow: export PATH := $(PATH):$(CURDIR)/build-modflow/bin
modflow: all
	command -v mf6 || micromamba create --yes --quiet -p ./build-modflow -c conda-forge modflow6
	build/retrodict run examples/modflow/valley.toml

# pyemu needs an older pandas than the other tests, and so an environment of its own.
test-pyemu: all
	@scripts/need package
	python3 -m venv build-pyemu
	build-pyemu/bin/pip install --quiet --disable-pip-version-check --no-compile pyemu==1.7.0
	RETRODICT_BUILD=$(CURDIR)/build build-pyemu/bin/python tests/simulator/pest/pyemu_test.py

clean:
	rm -rf build build-* dist

# Packages, in dist/. Relative paths let ccache reuse the objects of `make` in a wheel.
.PHONY: wheel deb test-python test-packages
export CCACHE_BASEDIR := $(CURDIR)

wheel:
	@scripts/need build package
	@scripts/build-wheel

deb: all
	@scripts/need package
	cpack --config build/CPackConfig.cmake -B build/packages
	mkdir -p dist && mv build/packages/*.deb dist/

test-python: wheel
	scripts/test-python

test-packages: wheel deb
	scripts/test-packages

FUZZ_SECONDS ?= 60
fuzz:
	@scripts/need build fuzz
	@cmake --preset fuzz --log-level=WARNING >/dev/null
	@cmake --build build-fuzz --target fuzzers
	fuzz/run $(FUZZ_SECONDS)
