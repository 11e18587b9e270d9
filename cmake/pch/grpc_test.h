#pragma once

#include "gmock/gmock.h"
#include "grpc.h"
#include "gtest/gtest.h"
