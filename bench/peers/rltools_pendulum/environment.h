// Names RLtools' own pendulum as the environment that its Python package compiles a trainer for.

#pragma once

#include <rl_tools/rl/environments/pendulum/operations_cpu.h>

template <typename Real, typename Index>
using ENVIRONMENT_FACTORY = rl_tools::rl::environments::Pendulum<
    rl_tools::rl::environments::pendulum::Specification<Real, Index>>;
