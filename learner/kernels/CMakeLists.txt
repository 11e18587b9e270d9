# No precompiled header: Highway has to be included afresh for each instruction set.
greenroom_library(greenroom_update_kernels
  SOURCES host.cc
  PRIVATE hwy::hwy)
target_compile_options(greenroom_update_kernels PRIVATE
  -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast
  # Some kernels' rows cannot share a vector, and need not.
  $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed -mprefer-vector-width=512>)
