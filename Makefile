# Every target sets up what it needs under .venv, .tools and build. docs/development.md describes them.
PYTHON ?= python3
VENV ?= .venv
SHARED ?= ../shared
SPOT ?= $(SHARED)/data/spot/spot.obj
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

bin := $(abspath $(VENV))/bin
pip := "$(bin)/python" -m pip install --quiet
in_place := PYTHONPATH="$(CURDIR)/python"
pytest := -m pytest --numprocesses $(JOBS) --maxprocesses 8 --dist worksteal
conformance := $(wildcard $(SHARED)/yardstick/conformance.py)
cpp_files = $(shell find include src tests examples -name '*.h' -o -name '*.cpp')

export CMAKE_GENERATOR := Ninja
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CTEST_OUTPUT_ON_FAILURE := 1
ifneq ($(shell command -v ccache),)
export CMAKE_CXX_COMPILER_LAUNCHER := ccache
endif
# The GPU check uses the tools of the environment that it is started in.
ifeq ($(filter gpu-check,$(MAKECMDGOALS)),)
export PATH := $(bin):$(PATH)
endif

.PHONY: demo build test test-cpp test-python lint tidy docs pictures conformance gpu-check clean
.NOTPARALLEL:

demo: build
	$(in_place) "$(bin)/python" examples/demo.py

$(VENV)/build.stamp: pyproject.toml
	test -x "$(bin)/python" || $(PYTHON) -m venv $(VENV)
	$(pip) "pip>=26.2"
	$(pip) --group build
	$(pip) --only-deps --no-build-isolation .
	touch $@

$(VENV)/test.stamp: $(VENV)/build.stamp
	$(pip) --group test
	$(pip) --only-deps --no-build-isolation ".[draco,hdr,opengl,serve]"
	touch $@

$(VENV)/lint.stamp: $(VENV)/test.stamp
	$(pip) --group lint
	touch $@

$(VENV)/docs.stamp: $(VENV)/build.stamp
	$(pip) --group docs
	touch $@

build/build.ninja: $(VENV)/build.stamp
	cmake -S . -B build -DANYRAST_PYTHON=ON -DANYRAST_TESTS=ON -DPython_EXECUTABLE="$(bin)/python"
	touch $@

build: build/build.ninja
	cmake --build build --target _core

test: test-cpp test-python

test-cpp: build
	cmake --build build
	ctest --test-dir build --parallel $(JOBS) --no-tests=error

test-python: build $(VENV)/test.stamp
	.ci/install-opencl
	.ci/install-hiprtc
	$(in_place) "$(bin)/python" $(pytest)

lint: $(VENV)/lint.stamp
	ruff check .
	ruff format --check .
	mypy
	@clang-format --dry-run --Werror $(cpp_files)

tidy: build $(VENV)/lint.stamp
	.ci/install-hiprtc
	.ci/tidy $(JOBS)

docs: $(VENV)/docs.stamp
	mkdocs build --strict

pictures: build $(VENV)/test.stamp
	$(pip) --group pictures
	$(in_place) SPOT="$(SPOT)" "$(bin)/python" docs/scripts/pictures.py $(NAMES)

conformance: build $(VENV)/test.stamp
ifneq ($(conformance),)
	.ci/install-opencl
	$(in_place) ANYRAST_BACKEND=cpu "$(bin)/python" $(conformance)
	$(in_place) ANYRAST_BACKEND=opencl "$(bin)/python" $(conformance)
else
	@echo "No recorded cases in $(SHARED): conformance was not checked."
endif

gpu-check:
	$(PYTHON) .ci/gpu_check.py --shared $(SHARED)

include .ci/slow.mk

clean:
	rm -rf build dist out python/anyrast/_core.*.so
