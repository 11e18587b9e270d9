greenroom_executable(replay_bench PCH grpc
  SOURCES micro/replay_bench.cc
  PRIVATE greenroom_replay)

greenroom_executable(many_actors PCH grpc
  SOURCES micro/many_actors.cc
  PRIVATE greenroom_actor_role absl::log_initialize)

greenroom_executable(image_bench PCH torch
  SOURCES micro/image_bench.cc
  PRIVATE greenroom_torch)

find_package(benchmark CONFIG REQUIRED)
greenroom_executable(micro_bench PCH grpc
  SOURCES micro/actor_bench.cc micro/codec_bench.cc micro/grant_bench.cc micro/selector_bench.cc
  PRIVATE greenroom_acting greenroom_learning greenroom_rpc benchmark::benchmark_main)

greenroom_executable(kernels_bench PCH torch
  SOURCES micro/kernels_bench.cc
  PRIVATE greenroom_torch benchmark::benchmark hwy::hwy)

greenroom_executable(update_bench PCH base
  SOURCES micro/update_bench.cc
  PRIVATE greenroom_torch)
