# A program that has greenroom_torch gets one of these two. In a build with CUDA, it is the second
# unless the program has the property WITHOUT_CUDA.
greenroom_library(greenroom_no_gpu PCH torch
  SOURCES no_gpu.cc)
if(NOT TARGET torch_cuda)
  target_link_libraries(greenroom_torch INTERFACE greenroom_no_gpu)
  return()
endif()

# nvcc sees no header of LibTorch's, so it takes seconds.
add_library(greenroom_gpu_kernels STATIC kernels.cu)
target_include_directories(greenroom_gpu_kernels PRIVATE ${PROJECT_SOURCE_DIR})
# CMake knows this flag for nvcc only from 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set_property(TARGET greenroom_gpu_kernels PROPERTY CUDA_STANDARD 20)

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${nvidia_packages} PATH_SUFFIXES include REQUIRED)
find_library(NCCL_LIBRARY NAMES libnccl.so.2 nccl HINTS ${nvidia_packages} PATH_SUFFIXES lib REQUIRED)
greenroom_library(greenroom_gpu PCH torch
  SOURCES gpu.cc nccl_collective.cc
  PRIVATE greenroom_gpu_kernels torch_cuda ${NCCL_LIBRARY})
target_include_directories(greenroom_gpu SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
target_link_libraries(greenroom_torch INTERFACE
  $<IF:$<BOOL:$<TARGET_PROPERTY:WITHOUT_CUDA>>,$<TARGET_NAME:greenroom_no_gpu>,$<TARGET_NAME:greenroom_gpu>>)
