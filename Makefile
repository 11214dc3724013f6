export MLIR_SYS_220_PREFIX ?= /usr/lib/llvm-22
export TABLEGEN_220_PREFIX ?= $(MLIR_SYS_220_PREFIX)

.PHONY: run test lint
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
	$(MLIR_SYS_220_PREFIX)/bin/clang-format --dry-run --Werror cpp/*
	cargo clippy --all-features --all-targets -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --all-features --no-deps
	cargo check
