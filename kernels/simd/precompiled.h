/* Parsing these takes as long as compiling a typical kernel, so the build does it once a tier. */
#if defined(SIMD_avx2) || defined(SIMD_avx512)
#include <immintrin.h>
#elif defined(SIMD_neon)
#include <arm_neon.h>
#endif
#include <math.h>
#include <string.h>
