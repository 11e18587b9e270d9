#pragma once

#include "ATen/ATen.h"
#include "base.h"
