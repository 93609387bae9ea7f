// The loops of tile.h for Arm64.
#pragma once

#include "kernels/tensor/tile.h"

namespace steerbeam {

// For `Isa::kNeon` and the later Arm instruction sets.
const TileKernels& arm_tile_kernels(Isa isa);

}  // namespace steerbeam
