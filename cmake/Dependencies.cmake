# Finds what Greenroom is built on.

find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_package(Python3 COMPONENTS Interpreter)
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.h REQUIRED) # The library is loaded on first use.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

if(GREENROOM_RPC)
  find_package(Protobuf CONFIG REQUIRED) # Before Torch, which would look for it another way.
  find_package(gRPC CONFIG REQUIRED)
  find_package(OpenSSL 3 REQUIRED)
  find_package(prometheus-cpp CONFIG REQUIRED)
  find_package(CLI11 CONFIG REQUIRED)
  find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
else()
  # The targets that need these are declared all the same, and cannot be built.
  foreach(library CLI11::CLI11 gRPC::grpc++ OpenSSL::SSL prometheus-cpp::core protobuf::libprotobuf)
    add_library(${library} INTERFACE IMPORTED)
  endforeach()
  foreach(program gRPC::grpc_cpp_plugin protobuf::protoc)
    add_executable(${program} IMPORTED)
    set_property(TARGET ${program} PROPERTY IMPORTED_LOCATION false)
  endforeach()
endif()

# Torch's CMake files would give nvcc a Clang that it may not support, so CUDA is set up first.
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "The GPUs to compile for")
  enable_language(CUDA)
endif()

if(NOT GREENROOM_TORCH_DIR)
  set(TORCH_CUDA_ARCH_LIST 8.0) # Or they would ask a GPU.
  find_package(Torch CONFIG REQUIRED)
  # They set these for kernels like LibTorch's own.
  unset(CMAKE_CUDA_FLAGS)
  unset(CMAKE_CUDA_HOST_COMPILER)
  unset(CMAKE_CUDA_ARCHITECTURES)
  return()
endif()

# A wheel's CMake files ask for parts of the toolkit that neither it nor Greenroom uses.
set(torch_lib ${GREENROOM_TORCH_DIR}/lib)
add_library(torch INTERFACE IMPORTED)
target_include_directories(torch INTERFACE
  ${GREENROOM_TORCH_DIR}/include ${GREENROOM_TORCH_DIR}/include/torch/csrc/api/include)
target_link_libraries(torch INTERFACE ${torch_lib}/libtorch_cpu.so ${torch_lib}/libc10.so)
if(CMAKE_CUDA_COMPILER AND EXISTS ${torch_lib}/libtorch_cuda.so)
  add_library(torch_cuda INTERFACE IMPORTED)
  target_include_directories(torch_cuda INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(torch_cuda INTERFACE ${torch_lib}/libtorch_cuda.so ${torch_lib}/libc10_cuda.so)
  target_link_libraries(torch INTERFACE torch_cuda)
  list(APPEND CMAKE_PREFIX_PATH ${GREENROOM_TORCH_DIR}/../nvidia/nccl)
endif()
