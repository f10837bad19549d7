/* Which kernels this CPU can run. */
#include "kernels.h"

#if defined(FS_HAS_X86)
#include <cpuid.h>

static bool has_all(uint32_t bits, uint32_t wanted) { return (bits & wanted) == wanted; }

static bool has_simd(fs_kernel kernel)
{
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };
    unsigned a, b, c, d, saved;
    if (kernel != FS_KERNEL_AVX2 && kernel != FS_KERNEL_AVX512_VNNI) return false;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX)) return false;
    /* The operating system, too, must know the wide registers. */
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!has_all(saved, SAVES_YMM) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return false;
    if (kernel == FS_KERNEL_AVX2) return has_all(b, bit_AVX2);
    return has_all(saved, SAVES_ZMM) && has_all(b, bit_AVX2 | bit_AVX512F | bit_AVX512BW) &&
           has_all(c, bit_AVX512VNNI);
}

#elif defined(FS_HAS_NEON64) || defined(FS_HAS_NEON32)

/* An ARM CPU tells its features only to the operating system. Without Linux, the build's flags decide. */
#if defined(FS_HAS_NEON64) ? defined(__ARM_FEATURE_DOTPROD) : defined(__ARM_NEON)
#define HAS_FEATURE(bit) true
#elif defined(__linux__)
#include <sys/auxv.h>
#define HAS_FEATURE(bit) ((getauxval(AT_HWCAP) >> (bit) & 1) != 0)
#else
#define HAS_FEATURE(bit) false
#endif

enum { NEON_BIT = 12, DOT_PRODUCT_BIT = 20 };

static bool has_simd(fs_kernel kernel)
{
#ifdef FS_HAS_NEON64
    return kernel == FS_KERNEL_NEON64 || (kernel == FS_KERNEL_NEON_DOT && HAS_FEATURE(DOT_PRODUCT_BIT));
#else
    return kernel == FS_KERNEL_NEON32 && HAS_FEATURE(NEON_BIT);
#endif
}

#else

static bool has_simd(fs_kernel kernel)
{
    (void)kernel;
    return false;
}

#endif

bool fs_kernel_available(fs_kernel kernel) { return kernel == FS_KERNEL_PLAIN || has_simd(kernel); }

const char *fs_kernel_name(fs_kernel kernel)
{
    static const char names[FS_KERNEL_COUNT][12] = {
        "plain", "avx2", "avx512-vnni", "neon32", "neon64", "neon-dot",
    };
    return (unsigned)kernel < FS_KERNEL_COUNT ? names[kernel] : "unknown";
}

fs_status fs_model_use_kernel(fs_model *model, fs_kernel kernel)
{
    if (!fs_kernel_available(kernel)) return FS_NO_KERNEL;
    model->kernel = kernel;
    return FS_OK;
}
