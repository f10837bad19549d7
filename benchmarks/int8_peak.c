/* Nothing but int8 products, on registers: the most that this CPU can do. */
#define TWELVE_SUMS(code) ".irp sum,0,1,2,3,4,5,6,7,8,9,10,11\n" code "\n.endr\n"

/* Each returns how many multiply-adds it made. */
long avx512_vnni(long rounds)
{
    for (long i = 0; i < rounds; i++) __asm__ volatile(TWELVE_SUMS("vpdpbusd %zmm14, %zmm15, %zmm\\sum"));
    __asm__ volatile("vzeroupper");
    return rounds * 12 * 64;
}

/* In 16 bits, since AVX2 has no exact product of bytes. */
long avx2(long rounds)
{
    for (long i = 0; i < rounds; i++)
        __asm__ volatile(TWELVE_SUMS("vpmaddwd %ymm13, %ymm14, %ymm15\nvpaddd %ymm15, %ymm\\sum, %ymm\\sum"));
    __asm__ volatile("vzeroupper");
    return rounds * 12 * 16;
}
