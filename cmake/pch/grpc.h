#pragma once

#include "base.h"
#include "google/protobuf/message.h"
#include "google/protobuf/repeated_field.h"
#include "google/protobuf/unknown_field_set.h"
#include "grpcpp/generic/async_generic_service.h"
#include "grpcpp/grpcpp.h"
#include "grpcpp/impl/proto_utils.h"
#include "grpcpp/impl/server_callback_handlers.h"
#include "grpcpp/support/method_handler.h"
