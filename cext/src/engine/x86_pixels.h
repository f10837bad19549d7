/* Cutting RGB tiles on x86. It needs store_unit(unit, bytes). */
#define CUTS_RGB

INLINE void store_pixels(uint8_t *unit, const uint8_t *words)
{
    store_unit(unit, _mm_loadu_si128((const void *)words));
}

/* Four pixels of each tile, from `at` on, become four units. It reads no byte past them. */
INLINE void cut_four_rgb(uint8_t *unit, const uint8_t *const tile[FS_QUAD], size_t at)
{
    const __m128i spread = _mm_setr_epi8(0, 1, 2, 2, 3, 4, 5, 5, 10, 11, 12, 12, 13, 14, 15, 15);
    __m128i pixels[FS_QUAD];
    UNROLLED for (int t = 0; t < FS_QUAD; t++) {
        __m128i head = _mm_loadl_epi64((const void *)(tile[t] + at));
        __m128i tail = _mm_loadl_epi64((const void *)(tile[t] + at + 4));
        pixels[t] = _mm_shuffle_epi8(_mm_unpacklo_epi64(head, tail), spread);
    }
    __m128i low01 = _mm_unpacklo_epi32(pixels[0], pixels[1]), high01 = _mm_unpackhi_epi32(pixels[0], pixels[1]);
    __m128i low23 = _mm_unpacklo_epi32(pixels[2], pixels[3]), high23 = _mm_unpackhi_epi32(pixels[2], pixels[3]);
    store_unit(unit, _mm_unpacklo_epi64(low01, low23));
    store_unit(unit + UNIT_BYTES, _mm_unpackhi_epi64(low01, low23));
    store_unit(unit + 2 * UNIT_BYTES, _mm_unpacklo_epi64(high01, high23));
    store_unit(unit + 3 * UNIT_BYTES, _mm_unpackhi_epi64(high01, high23));
}
