// Includes the file that STEERBEAM_KERNEL names once in the namespace of each instruction set, compiled for that set.

namespace steerbeam::portable {
#include STEERBEAM_KERNEL
}

#ifdef STEERBEAM_X86
STEERBEAM_BEGIN_AVX2
namespace steerbeam::avx2 {
#include STEERBEAM_KERNEL
}
STEERBEAM_END_TARGET

STEERBEAM_BEGIN_AVX512
namespace steerbeam::avx512 {
#include STEERBEAM_KERNEL
}
STEERBEAM_END_TARGET
#endif

#ifdef STEERBEAM_ARM
namespace steerbeam::neon {
#include STEERBEAM_KERNEL
}
#endif

#undef STEERBEAM_KERNEL
