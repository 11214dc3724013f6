export MLIR_SYS_220_PREFIX ?= /usr/lib/llvm-22
export TABLEGEN_220_PREFIX ?= $(MLIR_SYS_220_PREFIX)

.PHONY: run test lint bench gpu-check sanitize
.NOTPARALLEL:

run:
	@scripts/ensure-llvm
	cargo run --example jacobi

test:
	@scripts/ensure-llvm test
	@scripts/ensure-devices
	cargo test --workspace --all-features
	cargo test --no-default-features --test features

# Nothing here is linked, so the build script leaves out the C++ and the nested build.
lint: export MELIOR_ACC_SKIP_NATIVE = 1
lint:
	@scripts/ensure-llvm test lint
	cargo fmt --all --check
	$(MLIR_SYS_220_PREFIX)/bin/clang-format --dry-run --Werror cpp/* build_script/*.c benches/programs/*.c* \
	  runtime/include/* runtime/benches/*.c runtime/tests/programs/*.c \
	  src/codegen/backend/gpu/prelude/*.[ch] src/lang/flang/device/*.[ch] tests/gpu/*.c benches/programs/gpu/peer* \
	  benches/programs/gpu/*.cu
	cargo clippy --workspace --all-features --all-targets -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --workspace --all-features --no-deps
	for feature in '' offload gpu link tools firlike flang; do \
	  cargo clippy --no-default-features --features "$$feature" \
	    --lib --bins --examples --test features -- -D warnings || exit; \
	done
	for feature in '' cuda opencl; do \
	  cargo clippy -p melior-acc-runtime --no-default-features --features "$$feature" -- -D warnings || exit; \
	done
	! cargo tree --no-default-features --edges normal,build | grep -E 'cudarc|opencl3|melior-acc-runtime'

bench:
	@scripts/ensure-llvm bench
	@scripts/ensure-devices
	cargo bench --all-features --bench all -- $(ONLY)
	cargo bench -p melior-acc-runtime -- $(ONLY)

gpu-check:
	@scripts/ensure-llvm test
	@scripts/ensure-devices
	cargo build --all-features --bin acc-build
	scripts/gpu-check target/debug/acc-build target/gpu-check

# The skipped tests repeat the others' calls thousands of times, or run an OpenCL compiler.
sanitize:
	@scripts/ensure-llvm sanitize
	@scripts/ensure-devices
	PROPTEST_CASES=8 MELIOR_ACC_TEST_RUNNER=$(CURDIR)/scripts/memcheck \
	  cargo test --all-features --test all --config 'target."cfg(all())".runner = "scripts/memcheck"' \
	  -- --skip limits:: --skip memory:: --skip gpu::the_jit_runs
	MELIOR_ACC_TEST_RUNNER=$(CURDIR)/scripts/memcheck cargo test --all-features --test programs ::stock
	PROPTEST_CASES=32 MELIOR_ACC_TEST_RUNNER=$(CURDIR)/scripts/memcheck \
	  cargo test -p melior-acc-runtime --test runtime \
	  --config 'target."cfg(all())".runner = "$(CURDIR)/scripts/memcheck"'
