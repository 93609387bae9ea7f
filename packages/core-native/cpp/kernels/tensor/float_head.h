// The functions of packed_head.h for a head in floats.
#pragma once

#include "kernels/tensor/packed_head.h"

namespace steerbeam {

void pack_float_head(const PackedHead& head, TokenRange range, Rows<const float> keys, Rows<const float> values);

void attend_to_float_head(HeadPages pages, std::span<Lookup> lookups, float scale, Isa isa, Scratch& scratch);

}  // namespace steerbeam
