greenroom_library(greenroom_tables PCH base
  SOURCES queue_table.cc
  PUBLIC greenroom_core)

greenroom_library(greenroom_replay PCH grpc
  SOURCES client.cc role.cc service.cc shard_directory.cc
  PUBLIC greenroom_rpc greenroom_tables)
