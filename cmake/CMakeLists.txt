# Builds cpp/ without Cargo, for compile_commands.json, and the benchmarks' C++ baseline:
#   cmake -S cmake -B target/cmake && cmake --build target/cmake
cmake_minimum_required(VERSION 3.20)

if(DEFINED ENV{MLIR_SYS_220_PREFIX})
  set(llvm_prefix $ENV{MLIR_SYS_220_PREFIX})
else()
  set(llvm_prefix /usr/lib/llvm-22)
endif()
# MLIR identifies traits by how the compiler spells their names, so prefer LLVM's own.
if(NOT DEFINED ENV{CXX} AND EXISTS ${llvm_prefix}/bin/clang++)
  set(CMAKE_CXX_COMPILER ${llvm_prefix}/bin/clang++ CACHE FILEPATH "")
endif()
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(melior_acc C CXX)

option(MELIOR_ACC_FLANG "Also build the shim for Flang's dialects" OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(MLIR 22.1 CONFIG QUIET HINTS ${llvm_prefix})
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "Install LLVM 22 with MLIR, as scripts/ensure-llvm does, "
                      "and set MLIR_SYS_220_PREFIX to its prefix")
endif()
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
add_compile_options(-Wall -Wextra -fno-exceptions)

file(GLOB shims CONFIGURE_DEPENDS ../cpp/*.cpp)
if(MELIOR_ACC_FLANG)
  string(REPLACE "_ENDIAN" "" endianness ${CMAKE_CXX_BYTE_ORDER})
  add_compile_definitions(FLANG_${endianness}_ENDIAN=1)
else()
  list(FILTER shims EXCLUDE REGEX "flang.cpp$")
endif()
add_library(melior_acc_shims STATIC ${shims})

# It links the same static libraries as Rust programs do.
add_executable(baseline EXCLUDE_FROM_ALL ../benches/programs/baseline.cpp)
target_link_libraries(baseline PRIVATE MLIRFuncDialect MLIROpenACCUtils MLIRParser)
