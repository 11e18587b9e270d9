# No precompiled header: Highway has to be included afresh for each instruction set.
greenroom_library(greenroom_kernels
  SOURCES core/kernels.cc
  PRIVATE hwy::hwy)

greenroom_library(greenroom_core PCH base
  SOURCES core/column.cc core/file_system.cc core/json.cc core/machine.cc core/options.cc
          core/process.cc core/random.cc core/run_folder.cc core/safetensors.cc
          core/setting.cc core/spec.cc core/text.cc
          core/bounded_read.cc core/config_text.cc core/tagged_scalar.cc core/yaml_reader.cc
  PUBLIC greenroom_kernels
  PRIVATE yaml-cpp::yaml-cpp ${XXHASH_LIBRARY})
target_include_directories(greenroom_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

greenroom_library(greenroom_metrics PCH base
  SOURCES rpc/address.cc rpc/certificates.cc rpc/credentials.cc rpc/http_server.cc
          rpc/local_users.cc rpc/metrics.cc rpc/sever.cc
  PUBLIC greenroom_core
  PRIVATE OpenSSL::SSL prometheus-cpp::core)
target_include_directories(greenroom_metrics SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})

greenroom_library(greenroom_rpc PCH grpc
  SOURCES rpc/codec.cc rpc/membership.cc rpc/transport.cc rpc/wire.cc
  PUBLIC greenroom_core greenroom_metrics greenroom_proto)
