cmake_minimum_required(VERSION 3.25)
project(greenroom VERSION 0.1.0 LANGUAGES C CXX)

option(GREENROOM_TESTS "Build the tests and benchmarks" ON)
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
# Installing then has no search path to rewrite, for which CMake would leave an empty entry, and so
# the working folder, in the build's.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(GREENROOM_CCACHE)
  find_program(CCACHE ccache REQUIRED)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE} base_dir=${PROJECT_SOURCE_DIR}
    sloppiness=pch_defines,time_macros pch_external_checksum=true)
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED) # Before Torch, which would look for it another way.
find_package(gRPC CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
set(TORCH_CUDA_ARCH_LIST "8.0;9.0+PTX" CACHE STRING "The GPUs to compile for, if LibTorch has CUDA")
find_package(Torch CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(Python3 COMPONENTS Interpreter)
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.h REQUIRED) # The library is loaded on first use.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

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
include(cmake/Install.cmake)

if(GREENROOM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
