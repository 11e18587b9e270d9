// Comes before Highway's headers, which compile a file once for each instruction set.
#pragma once

// These add build time and no speed.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)
