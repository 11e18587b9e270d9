cmake_minimum_required(VERSION 3.25)
project(greenroom VERSION 0.1.0 LANGUAGES C CXX)

option(GREENROOM_TESTS "Build the tests and benchmarks" ON)
option(GREENROOM_RPC "Find gRPC and what else the programs need. tools/gpu-check does without" ON)
set(GREENROOM_TORCH_DIR "" CACHE PATH "A LibTorch to link without its CMake files, such as a wheel's")
option(GREENROOM_CCACHE "Share compiled files between clones, through ccache" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# A copy of the programs on another machine finds its libraries beside it, whatever
# LD_LIBRARY_PATH says there.
add_link_options("LINKER:-rpath,$ORIGIN/../lib" $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(GREENROOM_CCACHE)
  find_program(CCACHE ccache REQUIRED)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE} base_dir=${PROJECT_SOURCE_DIR}
    sloppiness=pch_defines,time_macros pch_external_checksum=true)
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
greenroom_precompile(base)
greenroom_precompile(grpc gRPC::grpc++ protobuf::libprotobuf)
greenroom_precompile(torch torch)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(envs)
add_subdirectory(policy)
add_subdirectory(replay)
add_subdirectory(actor)
add_subdirectory(learner)
add_subdirectory(cli)

if(GREENROOM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
