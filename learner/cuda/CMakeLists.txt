if(NOT TARGET torch_cuda)
  target_sources(greenroom_torch_objects PRIVATE no_gpu.cc)
  return()
endif()

# nvcc sees no header of LibTorch's, so it takes seconds.
add_library(greenroom_gpu_kernels STATIC kernels.cu)
target_include_directories(greenroom_gpu_kernels PRIVATE ${PROJECT_SOURCE_DIR})
# CMake knows this flag for nvcc only from 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set_property(TARGET greenroom_gpu_kernels PROPERTY CUDA_STANDARD 20)

find_path(NCCL_INCLUDE_DIR nccl.h REQUIRED)
find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 REQUIRED)
target_sources(greenroom_torch_objects PRIVATE gpu.cc nccl_collective.cc)
set_property(SOURCE nccl_collective.cc TARGET_DIRECTORY greenroom_torch_objects
  PROPERTY INCLUDE_DIRECTORIES ${NCCL_INCLUDE_DIR})
target_link_libraries(greenroom_torch_objects PRIVATE greenroom_gpu_kernels ${NCCL_LIBRARY})
