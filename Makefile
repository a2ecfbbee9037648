# make [all]    builds the module in build/; CUDA=0 or 1, CUDA_HOME and CUDA_ARCH steer it
# make setup    installs the system packages that are missing, and fetches a toolkit if need be
# make demo, test, models, sanitize, race, desktop, memcheck, lint, format, docs, bench, rock, release, install, clean

DRY_RUN := $(findstring n,$(firstword -$(MAKEFLAGS)))
MAKEFLAGS += $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc)) --no-print-directory

# LuaRocks passes a variable that it lacks as empty, so emptiness counts as unset.
override BUILD := $(or $(BUILD),build)
override LUA := $(or $(LUA),lua5.4)
override LUA_INCDIR := $(or $(LUA_INCDIR),/usr/include/lua5.4)
LUA_LINK ?= -llua5.4
SYSTEM_TOOLKIT := /usr/local/cuda
PATH_TOOLKIT := $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc)))
override CUDA_HOME := $(or $(ROCK_CUDA_HOME),$(CUDA_HOME),$(PATH_TOOLKIT),$(SYSTEM_TOOLKIT))
override CUDA := $(or $(ROCK_CUDA),$(CUDA))
WHY_NO_CUDA := $(if $(filter 0,$(CUDA)),CUDA=0,there is no $(CUDA_HOME)/bin/nvcc)

ifneq ($(filter-out 0 1,$(CUDA)),)
  $(error CUDA is 0 or 1, not "$(CUDA)"; the toolkit goes in CUDA_HOME)
endif

# A machine without a toolkit gets one from NVIDIA's wheels, which all its builds share.
WHEELS := build/wheels
ifneq ($(CUDA),0)
  ifneq ($(word 2,$(CUDA_HOME)),)
    $(error the toolkit's path, "$(CUDA_HOME)", has a space; set CUDA_HOME to a link to it)
  endif
  ifeq ($(wildcard $(addsuffix /bin/nvcc,$(CUDA_HOME) $(PATH_TOOLKIT) $(SYSTEM_TOOLKIT))),)
    $(if $(filter-out $(SYSTEM_TOOLKIT) $(WHEELS) $(abspath $(WHEELS)),$(CUDA_HOME)),\
      $(info there is no $(CUDA_HOME)/bin/nvcc, so CUDA_HOME is ignored))
    override CUDA_HOME := $(WHEELS)
  endif
  ifeq ($(abspath $(CUDA_HOME)),$(abspath $(WHEELS)))
    USES_WHEELS := yes
    COMPILES := $(filter-out clean docs format release rock sanitize,$(or $(MAKECMDGOALS),all))
    TO_FETCH := $(if $(DRY_RUN)$(wildcard $(WHEELS)/bin/nvcc),,$(if $(COMPILES),$(shell tools/wheels choose)))
  endif
endif
NVCC := $(CUDA_HOME)/bin/nvcc
override CUDA := $(or $(CUDA),$(if $(wildcard $(NVCC)),1,0))

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers
# Results must not depend on the compiler's choice to fuse a multiply and an add.
C_OPTIONS := -std=c11 -D_DEFAULT_SOURCE -Icsrc -Iinclude -isystem $(LUA_INCDIR) $(WARNINGS) \
  -fPIC -fvisibility=hidden -fno-strict-aliasing -ffp-contract=off -fno-math-errno \
  -fno-trapping-math -fno-plt
LINK_OPTIONS := -shared -Wl,-z,nodelete,--exclude-libs,ALL
LIBRARIES := -lm -ldl -lpthread

CSRC := $(sort $(shell find csrc -type f))
objects = $(patsubst %,$(BUILD)/objects/%.o,$(wildcard $(1)))
COMMON := $(call objects,$(filter-out csrc/cuda/% csrc/backends.c,$(filter %.c,$(CSRC))))
BACKENDS := $(call objects,csrc/backends.c)
DELAYED := $(call objects,spec/delayed/*.c)
MODULE := $(BUILD)/cuda/core.so

ifneq ($(TO_FETCH),)
  $(if $(wildcard $(WHEELS)),$(error $(WHEELS) has no bin/nvcc; remove it, and it is fetched again))
  # make makes an included file first, then starts again and finds the toolkit.
  include $(WHEELS)/fetched.mk
else ifeq ($(CUDA),1)
  ifeq ($(wildcard $(NVCC)),)
    $(error CUDA=1, but $(WHY_NO_CUDA); install the CUDA Toolkit or set CUDA_HOME)
  endif
  TOOLKIT_VERSION := $(shell $(NVCC) --version | sed -n 's/.*release \([0-9.]*\).*/\1/p')
  ifneq ($(shell printf '%s\n' 12.8 "$(TOOLKIT_VERSION)" | sort -V | head -1),12.8)
    $(error the CUDA Toolkit in $(CUDA_HOME) is $(or $(TOOLKIT_VERSION),broken), and 12.8 or later \
      is needed; set CUDA_HOME to another, or to $(WHEELS) to fetch one, or CUDA=0 for the CPU only)
  endif
  # conda-forge keeps headers and libraries under targets/.
  TOOLKIT := $(patsubst %/include/cuda.h,%,$(firstword \
    $(wildcard $(CUDA_HOME)/include/cuda.h $(CUDA_HOME)/targets/*/include/cuda.h)))
  ifeq ($(and $(TOOLKIT),$(wildcard $(TOOLKIT)/include/nvrtc.h)),)
    $(error the CUDA Toolkit in $(CUDA_HOME) lacks cuda.h or nvrtc.h; see docs/install.md)
  endif
  # The machine's GPUs, as 90 for sm_90. The PTX serves all others.
  override CUDA_ARCH := $(or $(ROCK_CUDA_ARCH),$(CUDA_ARCH),\
    $(shell $(CUDA_HOME)/bin/__nvcc_device_query 2>/dev/null))
  comma := ,
  WANTED := $(sort $(patsubst sm_%,%,$(subst $(comma), ,$(CUDA_ARCH))))
  KNOWN := $(filter-out 5% 6% 70 72,$(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code)))
  ARCHITECTURES := $(filter $(KNOWN) $(KNOWN:%=%a) $(KNOWN:%=%f),$(WANTED))
  $(foreach arch,$(filter-out $(ARCHITECTURES),$(WANTED)),$(info leaving out sm_$(arch): toolkit \
    $(TOOLKIT_VERSION) builds for $(KNOWN); a newer GPU runs the PTX, and an older one is not used))
  # Where headers and libraries are at run time. The wheels' are beside the module, and move with it.
  ifdef USES_WHEELS
    C_OPTIONS += -DLC_CUDA_HOME='"toolkit"' -DLC_CUDA_INCLUDE='"toolkit/include"'
    RPATH := $$ORIGIN/toolkit/lib
  else
    C_OPTIONS += -DLC_CUDA_HOME='"$(abspath $(CUDA_HOME))"' -DLC_CUDA_INCLUDE='"$(abspath $(TOOLKIT))/include"'
    RPATH := $(abspath $(TOOLKIT))/lib64:$(abspath $(TOOLKIT))/lib
  endif
  C_OPTIONS += -isystem $(TOOLKIT)/include -DLC_WITH_CUDA \
    -DLC_ARCHITECTURES='"$(strip $(ARCHITECTURES:%=sm_%) compute_75)"'
  # CUB's profiler marks hang in a child of a process that is under compute-sanitizer.
  NVCC_OPTIONS := -std=c++17 -O3 -Icsrc --fmad=false -DNVTX_DISABLE -Xcompiler -fPIC,-fvisibility=hidden \
    $(foreach arch,$(ARCHITECTURES),-gencode arch=compute_$(arch),code=sm_$(arch)) \
    -gencode arch=compute_75,code=compute_75
  CUDA_RUNTIME := -L$(TOOLKIT)/lib64 -L$(TOOLKIT)/lib -lcudart_static -lstdc++ -lrt -lpthread
  # The older tag also serves what those libraries open in turn.
  TOOLKIT_PATH := '-Wl,--disable-new-dtags,-rpath,$(RPATH)'
  BACKENDS := $(call objects,csrc/cuda/*/*.cu csrc/cuda/*/*.c) $(BACKENDS)
  DELAYED += $(call objects,csrc/cuda/jit/*.c csrc/cuda/interpreter/job.c csrc/cuda/common/partition.c)
  WORKER := $(BUILD)/cuda/nvrtc-worker
  WORKER_OBJECTS := $(call objects,csrc/cuda/jit/worker/*.c csrc/base/*.c \
    $(patsubst %,csrc/cuda/jit/%.c,protocol cache_key disk_cache paths))
endif

.PHONY: all setup demo programs test models sanitize race desktop memcheck lint format docs bench rock release \
  install clean always

all: $(MODULE)

$(MODULE): $(BACKENDS) $(COMMON) | $(WORKER)
	@mkdir -p $(@D)
	@$(CC) $(LINK_OPTIONS) $(TOOLKIT_PATH) $(LDFLAGS) -o $@ $^ $(CUDA_RUNTIME) $(LIBRARIES)
	@echo "built $@ $(if $(CUDA_RUNTIME),with CUDA,for the CPU only: $(WHY_NO_CUDA))"

$(BUILD)/cuda/nvrtc-worker: $(WORKER_OBJECTS)
	@mkdir -p $(@D)
	@$(CC) $(TOOLKIT_PATH) $(LDFLAGS) -o $@ $^ -lstdc++ $(LIBRARIES)
	@$(if $(USES_WHEELS),ln -sfnr $(WHEELS) $(@D)/toolkit)

$(WHEELS)/fetched.mk: | $(filter setup,$(MAKECMDGOALS))
	@tools/wheels fetch $(TO_FETCH) $(WHEELS)
	@touch $@

# Changes when the options do, which rebuilds all that was made with the old ones.
$(BUILD)/options: export OPTIONS := $(CC) $(C_OPTIONS) $(CFLAGS) $(NVCC_OPTIONS) $(NVCCFLAGS)
$(BUILD)/options: always | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	@echo "$$OPTIONS" | cmp -s - $@ || echo "$$OPTIONS" > $@

$(BUILD)/objects/%.c.o: %.c $(BUILD)/options
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CC) $(CFLAGS) -O3 $(C_OPTIONS) -MMD -MP -c $< -o $@

$(BUILD)/objects/%.cu.o: %.cu $(BUILD)/options
	@mkdir -p $(@D)
	@echo "nvcc $<"
	@$(NVCC) $(NVCC_OPTIONS) $(NVCCFLAGS) -MMD -MP -c $< -o $@

# What a compilation's result depends on. The disk cache's keys have a hash of it.
JIT_SOURCES := $(filter $(addprefix csrc/,shared/% cuda/common/% cuda/jit/%),$(CSRC))
JIT_VERSION = -DLC_JIT_VERSION='"$(firstword $(shell cat $(JIT_SOURCES) | sha256sum))"'
$(call objects,csrc/cuda/jit/protocol.c csrc/cuda/jit/worker/embedded_headers.c): $(JIT_SOURCES)
$(call objects,csrc/cuda/jit/protocol.c) tidy/csrc/cuda/jit/protocol.c: private C_OPTIONS += $(JIT_VERSION)
-include $(patsubst %.o,%.d,$(COMMON) $(BACKENDS) $(DELAYED) $(WORKER_OBJECTS))

install: $(MODULE)
	$(if $(and $(INST_LIBDIR),$(INST_LUADIR)),,$(error use luarocks, or set INST_LIBDIR and INST_LUADIR))
	install -D $(MODULE) "$(INST_LIBDIR)/cuda/core.so"
	$(if $(WORKER),install $(WORKER) "$(INST_LIBDIR)/cuda")
	$(if $(and $(WORKER),$(USES_WHEELS)),tools/wheels install $(WHEELS) "$(INST_LIBDIR)/cuda/toolkit")
	for folder in $$(cd lua && find cuda -type d); do \
	  install -D -m 644 -t "$(INST_LUADIR)/$$folder" lua/$$folder/*.lua || exit; done

clean:
	rm -rf $(BUILD)

# The rest is for work in a checkout.

with_module = LUA=$(LUA) LUA_PATH="lua/?.lua;lua/?/init.lua;./?.lua;./?/init.lua;$${LUA_PATH:-;}" \
  LUA_CPATH="$(1)/?.so;$${LUA_CPATH:-;}" LUA_CUDA_CACHE="$${LUA_CUDA_CACHE:-$(abspath $(BUILD))/cache}"

setup:
	@tools/setup $(if $(TO_FETCH),$$(python3 -m pip --version >/dev/null 2>&1 || echo python3-pip))

demo: $(MODULE)
	@$(call with_module,$(BUILD)) $(LUA) $(or $(SCRIPT),examples/demo.lua)

# One library holds both cuda.core and cuda.delayed, which stands in for some functions.
WRAPPED := malloc calloc realloc dlopen lc_run_chain lc_find_greatest lc_transfer_tile lc_compose \
  lc_apply_maths lc_cpu_apply lc_lower lc_resolve lc_run_shares
$(BUILD)/delayed/cuda/core.so: $(DELAYED) $(COMMON) | $(WORKER)
	@mkdir -p $(@D)
	@$(CC) $(LINK_OPTIONS) $(LDFLAGS) $(WRAPPED:%=-Wl,--wrap=%) -o $@ $^ $(LIBRARIES)
	@$(if $(WORKER),ln -sf ../../cuda/nvrtc-worker $(@D))
	@$(if $(and $(WORKER),$(USES_WHEELS)),ln -sfn ../../cuda/toolkit $(@D)/toolkit)
	@ln -sf core.so $(@D)/delayed.so

$(BUILD)/host: spec/host/host.c $(BUILD)/options
	@$(CC) $(CFLAGS) $(C_OPTIONS) $(LDFLAGS) -o $@ $< $(LUA_LINK) -lpthread -ldl

$(BUILD)/probe.so: spec/host/probe.c include/lua_cuda.h $(BUILD)/options
	@$(CC) $(CFLAGS) $(C_OPTIONS) $(LINK_OPTIONS) $(LDFLAGS) -o $@ $< -lpthread

$(BUILD)/example_host $(BUILD)/example_host_cuda: examples/embedding/host.c include/lua_cuda.h $(BUILD)/options
	@$(CC) $(CFLAGS) $(C_OPTIONS) $(LDFLAGS) -o $@ $< $(LUA_LINK) \
	  $(if $(filter %_cuda,$@),-DWITH_CUDA $(CUDA_RUNTIME) $(LIBRARIES))

programs: $(MODULE) $(addprefix $(BUILD)/,delayed/cuda/core.so host probe.so example_host \
  $(if $(CUDA_RUNTIME),example_host_cuda))

test: programs
	@$(call with_module,$(BUILD)) $(SPEC_ENV) $(LUA) tools/test.lua $(BUILD) $(SPECS)

# The sanitizer has to find C++'s library at the start, or DuckDB's first exception ends it.
# Its guess at where a loaded library's thread-local storage lies can crash the search for leaks.
SANITIZERS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
sanitize:
	@$(MAKE) test BUILD=$(BUILD)/sanitized CUDA=0 CFLAGS="-g $(SANITIZERS)" LDFLAGS="$(SANITIZERS)" \
	  SPEC_ENV="LD_PRELOAD=$$($(CC) -print-file-name=libasan.so):libstdc++.so.6 LUA_CUDA_SANITIZED=1 \
	  ASAN_OPTIONS=allocator_may_return_null=1:intercept_tls_get_addr=0 CUDA=0"

# Only the specs' child processes get the sanitized module, since a shell crashes under its runtime.
RACE := $(BUILD)/race
race_on = $(call with_module,$(RACE)/delayed/?.so;$(RACE)) LUA_CUDA_DEVICE=$(1) LUA_CUDA_HOST=$(RACE)/host \
  LUA_CUDA_SANITIZED=1 TSAN_OPTIONS=die_after_fork=0 \
  $(LUA) -e 'package.cpath = "$(BUILD)/delayed/?.so;$(BUILD)/?.so;" .. package.cpath' tools/busted.lua
race: $(BUILD)/delayed/cuda/core.so $(BUILD)/probe.so
	@$(MAKE) BUILD=$(RACE) CFLAGS="-g -fsanitize=thread" LDFLAGS=-fsanitize=thread \
	  $(RACE)/delayed/cuda/core.so $(RACE)/host $(RACE)/probe.so
	@$(call race_on,delayed:0) --tags=threads spec
	@$(call race_on,cpu) --tags=threads spec

# What can be shown of desktop GPUs without one. It needs the toolkit's cuobjdump and nvdisasm.
STRICT := BUILD=$(BUILD)/strict CFLAGS=-Werror NVCCFLAGS="-Werror all-warnings" CUDA_ARCH=75,86,120
desktop:
	@$(MAKE) -s $(STRICT) programs
	@$(call with_module,$(BUILD)/strict) $(LUA) spec/desktop/kernels.lua $(BUILD)/strict/cuda/core.so
	@rm -rf $(BUILD)/strict/cache
	@for capability in 75 86 120; do LUA_CUDA_CACHE=$(BUILD)/strict/cache/$$capability; \
	  $(call with_module,$(BUILD)/strict/delayed) LUA_CUDA_DEVICE=delayed:0 \
	  $(LUA) spec/desktop/programs.lua $$capability || exit; done

# Specs that provoke a failing CUDA call are no finding, so API errors are not reported.
memcheck: programs
	@$(call with_module,$(BUILD)) LUA_CUDA_DEVICE=cuda LUA_CUDA_HOST=$(BUILD)/host LUA_CUDA_STRIDE=23 \
	  LUA_CUDA_SEEDS=1,2 compute-sanitizer --tool $(or $(TOOL),memcheck) \
	  --target-processes application-only --report-api-errors no --error-exitcode 1 \
	  $(LUA) tools/busted.lua $(SPECS)

MODELS := $(BUILD)/models
$(MODELS)/%:
	curl -fsSL --retry 3 --create-dirs -o $@.part https://huggingface.co/$(*D)/resolve/main/$(*F)
	@mv $@.part $@

models: $(MODULE) $(addprefix $(MODELS)/,$(filter %.json %.safetensors,$(file <spec/model/files.sha256)))
	@cd $(MODELS) && sha256sum --check --quiet $(CURDIR)/spec/model/files.sha256
	@for check in spec/model/*.lua; do $(call with_module,$(BUILD)) \
	  LUA_CUDA_DEVICE=$${LUA_CUDA_DEVICE:-cpu} $(LUA) $$check $(MODELS) || exit; done

$(BUILD)/bench/per_row_upload: bench/peers/per_row_upload.c $(BUILD)/options
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) -O3 $(C_OPTIONS) -o $@ $< $(CUDA_RUNTIME) $(LIBRARIES)

$(BUILD)/bench/segmented_sort: bench/peers/segmented_sort.cu $(BUILD)/options
	@mkdir -p $(@D)
	@$(NVCC) $(NVCC_OPTIONS) -o $@ $<

bench: $(MODULE) $(if $(CUDA_RUNTIME),$(BUILD)/bench/per_row_upload $(BUILD)/bench/segmented_sort)
	@$(call with_module,$(BUILD)) BUILD=$(BUILD) $(LUA) bench/run.lua $(BENCH)

# A rockspec whose source is this repository, and a source rock of its last commit.
rock:
	@mkdir -p $(BUILD)
	sed 's|/path/to/lua-cuda|$(CURDIR)|' rockspec/lua-cuda-dev-1.rockspec > $(BUILD)/lua-cuda-dev-1.rockspec
	cd $(BUILD) && luarocks --lua-version 5.4 pack lua-cuda-dev-1.rockspec

# The same for a git URL that is to be published. The rock holds this repository at the release's tag.
VERSION := 0.3.0
release:
	$(if $(filter git+%,$(URL)),,$(error give the source's git URL, as URL=git+https://HOST/lua-cuda))
	@mkdir -p $(BUILD)
	git rev-parse -q --verify refs/tags/v$(VERSION) || git tag v$(VERSION)
	sed -e '/fills in the URL/d' -e 's|git+https://example.org/lua-cuda|$(URL)|' \
	  rockspec/lua-cuda-$(VERSION)-1.rockspec > $(BUILD)/lua-cuda-$(VERSION)-1.rockspec
	luarocks --lua-version 5.4 lint $(BUILD)/lua-cuda-$(VERSION)-1.rockspec
	cd $(BUILD) && GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$(CURDIR).insteadOf \
	  GIT_CONFIG_VALUE_0=$(URL:git+%=%) luarocks --lua-version 5.4 pack lua-cuda-$(VERSION)-1.rockspec
	@echo "Push the tag v$(VERSION) to $(URL:git+%=%), then upload the rockspec and the rock."

docs:
	@$(LUA) tools/reference.lua

C_FILES = $(CSRC) $(wildcard include/*.h examples/*/*.c spec/*/*.[ch] bench/*/*.c bench/*/*.cu)

format:
	@clang-format -i $(C_FILES)

# clang-tidy cannot parse current CUDA, so for .cu files nvcc's own warnings have to do.
TIDY_FILES = $(filter-out $(if $(CUDA_RUNTIME),,csrc/cuda/% bench/%),$(filter %.c,$(C_FILES)))

lint: $(addprefix tidy/,$(TIDY_FILES))
	@clang-format --dry-run -Werror $(C_FILES)
	$(CC) -std=c11 $(WARNINGS) -Werror -isystem $(LUA_INCDIR) -fsyntax-only -x c include/lua_cuda.h
	$(CXX) -std=c++11 $(WARNINGS) -Werror -isystem $(LUA_INCDIR) -fsyntax-only -x c++ include/lua_cuda.h
	@$(LUA) tools/layers.lua $(filter-out csrc/backends.c,$(CSRC))
	luacheck -q .
	pyflakes3 bench spec
	shellcheck .ci/run tools/setup tools/try-rock tools/wheels tools/with-lua-5.5
	lua-language-server --check lua --configpath $(CURDIR)/.luarc.json --logpath $(BUILD)/log
	@$(MAKE) -s $(STRICT) programs

tidy/%: always
	@clang-tidy --quiet $* -- $(C_OPTIONS) -fno-caret-diagnostics
