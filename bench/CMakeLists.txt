greenroom_executable(replay_bench PCH grpc
  SOURCES replay_bench.cc
  PRIVATE greenroom_replay)

greenroom_executable(image_bench PCH torch
  SOURCES image_bench.cc
  PRIVATE greenroom_torch)

find_package(benchmark CONFIG REQUIRED)
greenroom_executable(micro_bench PCH grpc
  SOURCES actor_bench.cc codec_bench.cc grant_bench.cc selector_bench.cc
  PRIVATE greenroom_acting greenroom_learning greenroom_rpc benchmark::benchmark_main)

greenroom_executable(kernels_bench PCH torch
  SOURCES kernels_bench.cc
  PRIVATE greenroom_torch benchmark::benchmark hwy::hwy)

greenroom_executable(update_bench PCH base
  SOURCES update_bench.cc
  PRIVATE greenroom_torch)
