// What this machine can do at best, for a roofline. Each figure is that of the fastest of many short trials.
#pragma once

#include <cstddef>

#include "kernels/cpu/isa.h"
#include "kernels/cpu/thread_pool.h"

namespace steerbeam {

// Bytes a second, going through `bytes` of memory again and again. A size that fits a cache gives that cache's speed.
double read_bandwidth(ThreadPool& pool, Isa isa, std::size_t bytes);

// Multiplications and additions a second, on operands that need no trip to memory.
double float_peak(ThreadPool& pool, Isa isa);
double byte_peak(ThreadPool& pool, Isa isa);

}  // namespace steerbeam
