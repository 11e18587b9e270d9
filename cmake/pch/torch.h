#pragma once

#include "ATen/ATen.h"
#include "base.h"
#include "torch/csrc/autograd/function.h"
#include "torch/csrc/autograd/functions/utils.h"
