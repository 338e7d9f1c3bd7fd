# The everyday commands. CMake does the building; CMAKE_FLAGS passes options to it.
BUILD ?= build
PREFIX ?= /usr/local
export TRITIUM_BUILD := $(abspath $(BUILD))
# The tests start Python hundreds of times, so it keeps its bytecode, away from the sources.
export PYTHONPYCACHEPREFIX := $(TRITIUM_BUILD)/pycache
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all run test test-full test-extended lint format install deb wheel clean test-build

all:
	@scripts/install-packages build
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --target tritium

run: all
	@scripts/first-run

test-build:
	@scripts/install-packages build test
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DTRITIUM_TESTS=ON $(CMAKE_FLAGS)
	@cmake --build $(BUILD)

test: test-build
	@scripts/test

test-full: test-build
	@scripts/test-full $(CHECKS)

test-extended: test-build
	@scripts/test-full --extended $(CHECKS)

lint:
	@scripts/lint

format:
	@scripts/lint --fix

install: all
	@cmake --build $(BUILD)
	@cmake --install $(BUILD) --prefix $(PREFIX)

deb: all
	@scripts/install-packages dpkg-dev file
	@cmake --build $(BUILD)
	@cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

wheel:
	@scripts/build-wheel

clean:
	rm -rf $(BUILD)
