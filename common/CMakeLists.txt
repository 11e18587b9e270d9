configure_file(core/release.h.in ${PROJECT_BINARY_DIR}/generated/common/core/release.h @ONLY)

# No precompiled header: Highway has to be included afresh for each instruction set.
greenroom_library(greenroom_kernels
  SOURCES data/attention.cc data/convolution.cc data/kernels.cc data/layer_norm.cc
  PRIVATE hwy::hwy)
set_property(TARGET greenroom_kernels PROPERTY POSITION_INDEPENDENT_CODE ON)

greenroom_library(greenroom_core PCH base_pic
  SOURCES core/options.cc core/random.cc core/text.cc
          data/column.cc data/game.cc data/json.cc data/safetensors.cc data/spec.cc
          os/bounded_read.cc os/file_system.cc os/machine.cc os/process.cc os/run_folder.cc
          os/spinner.cc
          yaml/config_text.cc yaml/reader.cc yaml/setting.cc yaml/tagged_scalar.cc
  PUBLIC greenroom_kernels
  PRIVATE utf8_range::utf8_validity yaml-cpp::yaml-cpp ${XXHASH_LIBRARY})
target_include_directories(greenroom_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# Sockets and HTTP, with no gRPC.
greenroom_library(greenroom_metrics PCH base
  SOURCES monitoring/http_server.cc monitoring/metrics.cc
          rpc/address.cc rpc/certificates.cc rpc/credentials.cc rpc/local_users.cc
          rpc/shut_connections.cc
  PUBLIC greenroom_core
  PRIVATE OpenSSL::SSL prometheus-cpp::core)
target_include_directories(greenroom_metrics SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})

greenroom_library(greenroom_rpc PCH grpc
  SOURCES rpc/answerer.cc rpc/codec.cc rpc/membership.cc rpc/pieces.cc rpc/transport.cc rpc/wire.cc
  PUBLIC greenroom_core greenroom_metrics greenroom_proto
  PRIVATE OpenSSL::Crypto)
