greenroom_library(greenroom_tables PCH base
  SOURCES chunk_pack.cc mixing.cc queue_table.cc reshard.cc selector.cc shard_folders.cc
          snapshot_store.cc snapshotter.cc stored_chunk.cc table.cc table_image.cc table_options.cc
          table_state.cc
  PUBLIC greenroom_core
  PRIVATE zstd::libzstd)

greenroom_library(greenroom_replay PCH grpc
  SOURCES client.cc remote_sampler.cc role.cc service.cc shard_census.cc shard_directory.cc
  PUBLIC greenroom_rpc greenroom_tables)
