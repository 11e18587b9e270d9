greenroom_executable(replay_bench PCH grpc
  SOURCES replay_bench.cc
  PRIVATE greenroom_replay)
