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
find_package(Protobuf CONFIG REQUIRED) # Before Torch, which would look for it another way.
find_package(ONNX CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

# Torch's CMake files would give nvcc a Clang that it may not support, so CUDA is set up first.
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES all-major CACHE STRING "The GPUs to compile for")
  set(CMAKE_CUDA_RUNTIME_LIBRARY None) # LibTorch's is used, so that there is only one.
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

# The pinned environment has a LibTorch of its own among its system headers and libraries, and this
# one must be found first.
target_link_options(torch INTERFACE LINKER:-rpath,${torch_lib})
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set_property(TARGET torch PROPERTY SYSTEM OFF)
  foreach(folder ATen c10 caffe2 torch)
    target_compile_options(torch INTERFACE --system-header-prefix=${folder}/)
  endforeach()
endif()

if(CMAKE_CUDA_COMPILER AND EXISTS ${torch_lib}/libtorch_cuda.so)
  # NVIDIA's libraries are packages beside it.
  file(GLOB nvidia_packages ${GREENROOM_TORCH_DIR}/../nvidia/*)
  string(REGEX MATCH "^[0-9]+" cuda_major ${CMAKE_CUDA_COMPILER_VERSION})
  find_library(CUDART_LIBRARY NAMES libcudart.so.${cuda_major} REQUIRED
    HINTS ${nvidia_packages} ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} PATH_SUFFIXES lib)
  # nvcc's own compiler may have another C library, and the kernels need only CUDA's.
  set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")
  set(CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES "")
  add_library(torch_cuda INTERFACE IMPORTED)
  target_include_directories(torch_cuda INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(torch_cuda INTERFACE
    ${torch_lib}/libtorch_cuda.so ${torch_lib}/libc10_cuda.so ${CUDART_LIBRARY})
endif()
