export MLIR_SYS_220_PREFIX ?= /usr/lib/llvm-22
export TABLEGEN_220_PREFIX ?= $(MLIR_SYS_220_PREFIX)

.PHONY: run test lint bench sanitize
.NOTPARALLEL:

run:
	@scripts/ensure-llvm
	cargo run --example jacobi

test:
	@scripts/ensure-llvm test
	cargo test --all-features

lint:
	@scripts/ensure-llvm test lint
	cargo fmt --check
	$(MLIR_SYS_220_PREFIX)/bin/clang-format --dry-run --Werror cpp/* benches/programs/*.c*
	cargo clippy --all-features --all-targets -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --all-features --no-deps
	cargo check

bench:
	@scripts/ensure-llvm bench
	cargo bench --all-features --bench all -- $(ONLY)

# The skipped tests repeat the others' calls, thousands of times.
sanitize:
	@scripts/ensure-llvm sanitize
	PROPTEST_CASES=8 MELIOR_ACC_TEST_RUNNER=$(CURDIR)/scripts/memcheck \
	  cargo test --all-features --test all --config 'target."cfg(all())".runner = "scripts/memcheck"' \
	  -- --skip limits:: --skip memory::
