greenroom_library(greenroom_tables PCH base
  SOURCES client/mixing.cc
          snapshot/reshard.cc snapshot/shard_folders.cc snapshot/snapshot_store.cc
          snapshot/snapshotter.cc
          table/chunk_pack.cc table/queue_table.cc table/selector.cc table/stored_chunk.cc
          table/table.cc table/table_image.cc table/table_options.cc table/table_state.cc
  PUBLIC greenroom_core
  PRIVATE zstd::libzstd)

greenroom_library(greenroom_replay PCH grpc
  SOURCES client/client.cc client/remote_sampler.cc client/shard_census.cc client/shard_directory.cc
          server/relay.cc server/role.cc server/service.cc server/waiting_room.cc
  PUBLIC greenroom_rpc greenroom_tables)
