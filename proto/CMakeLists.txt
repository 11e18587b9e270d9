set(out ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${out})
file(GLOB protos ${CMAKE_CURRENT_SOURCE_DIR}/greenroom/v1/*.proto)

foreach(name chunk group inference replay learner)
  set(stem ${out}/greenroom/v1/${name})
  list(APPEND generated ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
endforeach()

add_custom_command(OUTPUT ${generated} ${out}/greenroom/v1/event.pb.cc ${out}/greenroom/v1/event.pb.h
  COMMAND protobuf::protoc --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${out} --grpc_out=${out}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${protos}
  DEPENDS ${protos}
  VERBATIM)

greenroom_library(greenroom_proto PCH grpc
  SOURCES ${generated}
  PUBLIC gRPC::grpc++ protobuf::libprotobuf)
target_compile_options(greenroom_proto PRIVATE -w)

# With no gRPC, for the learner's loop.
greenroom_library(greenroom_event_proto PCH base
  SOURCES ${out}/greenroom/v1/event.pb.cc ${out}/greenroom/v1/event.pb.h
  PUBLIC protobuf::libprotobuf)
target_compile_options(greenroom_event_proto PRIVATE -w)
