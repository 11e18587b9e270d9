greenroom_executable(replay_bench PCH grpc
  SOURCES replay_bench.cc
  PRIVATE greenroom_replay)

greenroom_executable(image_bench PCH torch
  SOURCES image_bench.cc
  PRIVATE greenroom_torch)
