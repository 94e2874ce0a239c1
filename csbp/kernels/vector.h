// Vector primitives for AVX-512, AVX2, NEON and any processor. Every build gives the same bits.
// A Vec is LANES 32-bit lanes; a name's number is the width of the elements that it works on.
#include <stdint.h>
#include <string.h>

#if defined(CSBP_PORTABLE) || defined(CSBP_NEON)
#define LANES 4
#elif defined(__AVX512VNNI__)
#define LANES 16
#define X86(name) _mm512_##name
#else
#define LANES 8
#define X86(name) _mm256_##name
#endif

#define INLINE static inline __attribute__((always_inline, unused))
#define VECTOR_OF(type) type __attribute__((vector_size(4 * LANES)))
typedef VECTOR_OF(long long) Vec;
typedef VECTOR_OF(int32_t) I32;
typedef VECTOR_OF(uint32_t) U32;
typedef VECTOR_OF(int16_t) I16;
typedef VECTOR_OF(uint16_t) U16;

INLINE Vec v_load(const void *from) { Vec a; memcpy(&a, from, sizeof a); return a; }
INLINE void v_store(void *to, Vec a) { memcpy(to, &a, sizeof a); }
INLINE Vec v_splat32(int32_t value) { return (Vec)((I32){0} + value); }
INLINE Vec v_splat16(int16_t value) { return (Vec)((I16){0} + value); }
INLINE Vec v_and(Vec a, Vec b) { return a & b; }
INLINE Vec v_or(Vec a, Vec b) { return a | b; }
INLINE Vec v_xor(Vec a, Vec b) { return a ^ b; }
INLINE Vec v_add32(Vec a, Vec b) { return (Vec)((U32)a + (U32)b); }
INLINE Vec v_sub32(Vec a, Vec b) { return (Vec)((U32)a - (U32)b); }
INLINE Vec v_mul32(Vec a, Vec b) { return (Vec)((U32)a * (U32)b); }
INLINE Vec v_shl32(Vec a, int by) { return (Vec)((U32)a << by); }
INLINE Vec v_sar32(Vec a, int by) { return (Vec)((I32)a >> by); }
INLINE Vec v_add16(Vec a, Vec b) { return (Vec)((U16)a + (U16)b); }
INLINE Vec v_sub16(Vec a, Vec b) { return (Vec)((U16)a - (U16)b); }
INLINE Vec v_shl16(Vec a, int by) { return (Vec)((U16)a << by); }
INLINE Vec v_shr16(Vec a, int by) { return (Vec)((U16)a >> by); }
#define popcount64 __builtin_popcountll
#define lowest_bit __builtin_ctzll

#ifdef X86
#include <immintrin.h>
#define v_min32 X86(min_epi32)
#define v_max32 X86(max_epi32)
#define v_min16 X86(min_epi16)
#define v_max16 X86(max_epi16)
#define v_abs16 X86(abs_epi16)
#define v_scale16 X86(mulhrs_epi16)

INLINE Vec v_popcount32(Vec a) {
    Vec table = (Vec){0x0302020102010100, 0x0403030203020201}, low = X86(set1_epi8)(15);
    for (int k = 2; k < LANES / 2; k++) table[k] = table[k % 2];
    Vec bytes = X86(shuffle_epi8)(table, a & low) + X86(shuffle_epi8)(table, v_shr16(a, 4) & low);
    return X86(sad_epu8)(bytes, (Vec){0});
}
#endif

#if LANES == 16
// Written in assembly because GCC 12 copies the accumulator around each intrinsic.
INLINE Vec v_dot8(Vec sum, Vec a, Vec b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
INLINE Vec v_dot16(Vec sum, Vec a, Vec b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
INLINE Vec v_halves(Vec low, Vec high) {
    return _mm512_ternarylogic_epi32(low, high, v_splat32(0xFFFF), 0xE4);
}
INLINE Vec v_if_greater16(Vec a, Vec b, Vec yes, Vec no) {
    return _mm512_mask_mov_epi16(no, _mm512_cmpgt_epi16_mask(a, b), yes);
}
INLINE Vec v_if_equal16(Vec a, Vec b, Vec yes, Vec no) {
    return _mm512_mask_mov_epi16(no, _mm512_cmpeq_epi16_mask(a, b), yes);
}
INLINE unsigned v_negative_lanes(Vec a) { return _mm512_movepi32_mask(a); }
INLINE unsigned v_nonzero_lanes(Vec a) { return _mm512_test_epi32_mask(a, a); }
INLINE Vec v_compress32(Vec a, unsigned lanes) { return _mm512_mask_compress_epi32(a, lanes, a); }
INLINE Vec v_lookup32(const int32_t *table, int size, Vec index) {
    Vec found = _mm512_permutex2var_epi32(v_load(table), index, v_load(table + 16));
    for (int at = 32; at < size; at += 16)
        found = _mm512_mask_permutexvar_epi32(
            found, _mm512_cmpge_epi32_mask(index, v_splat32(at)), index, v_load(table + at));
    return found;
}

#elif LANES == 8
// One block of assembly, or GCC 12 hoists the products and spills the accumulators.
INLINE Vec v_dot16(Vec sum, Vec a, Vec b) {
    Vec product;
    __asm__("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+x"(sum), "=&x"(product) : "x"(a), "x"(b));
    return sum;
}
INLINE Vec v_dot8(Vec sum, Vec a, Vec b) {
    return v_dot16(sum, _mm256_maddubs_epi16(a, b), v_splat16(1));
}
INLINE Vec v_halves(Vec low, Vec high) { return _mm256_blend_epi16(low, high, 0xAA); }
INLINE Vec v_if_greater16(Vec a, Vec b, Vec yes, Vec no) {
    return _mm256_blendv_epi8(no, yes, _mm256_cmpgt_epi16(a, b));
}
INLINE Vec v_if_equal16(Vec a, Vec b, Vec yes, Vec no) {
    return _mm256_blendv_epi8(no, yes, _mm256_cmpeq_epi16(a, b));
}
INLINE unsigned v_negative_lanes(Vec a) { return _mm256_movemask_ps((__m256)a); }
INLINE unsigned v_nonzero_lanes(Vec a) { return v_negative_lanes((Vec)((I32)a == 0)) ^ 255; }
INLINE Vec v_compress32(Vec a, unsigned lanes) {
    // Entry k lists the set bits of k, one to a byte.
#define SPOT(k, bit) ((uint64_t)((k) >> bit & 1) * bit << 8 * __builtin_popcount((k) % (1 << bit)))
#define ORDER1(k) SPOT(k, 1) | SPOT(k, 2) | SPOT(k, 3) | SPOT(k, 4) | SPOT(k, 5) | SPOT(k, 6) | SPOT(k, 7)
#define ORDER4(k) ORDER1(k), ORDER1(k + 1), ORDER1(k + 2), ORDER1(k + 3)
#define ORDER16(k) ORDER4(k), ORDER4(k + 4), ORDER4(k + 8), ORDER4(k + 12)
#define ORDER64(k) ORDER16(k), ORDER16(k + 16), ORDER16(k + 32), ORDER16(k + 48)
    static const uint64_t order[256] = {ORDER64(0), ORDER64(64), ORDER64(128), ORDER64(192)};
    return _mm256_permutevar8x32_epi32(a, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(order[lanes])));
}
INLINE Vec v_lookup32(const int32_t *table, int size, Vec index) {
    Vec found = _mm256_permutevar8x32_epi32(v_load(table), index);
    for (int at = 8; at < size; at += 8)
        found = _mm256_blendv_epi8(found, _mm256_permutevar8x32_epi32(v_load(table + at), index),
                                   _mm256_cmpgt_epi32(index, v_splat32(at - 1)));
    return found;
}

#else  // four lanes
INLINE Vec v_blend(Vec mask, Vec yes, Vec no) { return (mask & yes) | (~mask & no); }
INLINE Vec v_if_greater16(Vec a, Vec b, Vec yes, Vec no) { return v_blend((Vec)((I16)a > (I16)b), yes, no); }
INLINE Vec v_if_equal16(Vec a, Vec b, Vec yes, Vec no) { return v_blend((Vec)((I16)a == (I16)b), yes, no); }
INLINE Vec v_halves(Vec low, Vec high) { return v_blend(v_splat32(0xFFFF), low, high); }
INLINE Vec v_gather(const int32_t *table, I32 at) {
    return (Vec)(I32){table[at[0]], table[at[1]], table[at[2]], table[at[3]]};
}

#ifdef CSBP_NEON
#include <arm_neon.h>
INLINE Vec v_min32(Vec a, Vec b) { return (Vec)vminq_s32((int32x4_t)a, (int32x4_t)b); }
INLINE Vec v_max32(Vec a, Vec b) { return (Vec)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }
INLINE Vec v_min16(Vec a, Vec b) { return (Vec)vminq_s16((int16x8_t)a, (int16x8_t)b); }
INLINE Vec v_max16(Vec a, Vec b) { return (Vec)vmaxq_s16((int16x8_t)a, (int16x8_t)b); }
INLINE Vec v_abs16(Vec a) { return (Vec)vabsq_s16((int16x8_t)a); }
INLINE Vec v_scale16(Vec a, Vec b) { return (Vec)vqrdmulhq_s16((int16x8_t)a, (int16x8_t)b); }
INLINE int16x8_t low_halves_first(Vec a) {
    uint8x16_t order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    return (int16x8_t)vqtbl1q_u8((uint8x16_t)a, order);
}
// Sorting the factors, rather than the products, is done only once for a factor that is reused.
INLINE Vec v_dot16(Vec sum, Vec a, Vec b) {
    int16x8_t x = low_halves_first(a), y = low_halves_first(b);
    return (Vec)vmlal_high_s16(vmlal_s16((int32x4_t)sum, vget_low_s16(x), vget_low_s16(y)), x, y);
}
// The M1 has no product of unsigned with signed bytes. 128 is not a signed byte, but -128 is.
INLINE Vec v_dot8(Vec sum, Vec a, Vec b) {
    return v_sub32(sum, (Vec)vdotq_s32(vdupq_n_s32(0), (int8x16_t)-(uint8x16_t)a, (int8x16_t)b));
}
INLINE Vec v_popcount32(Vec a) {
    return (Vec)vdotq_u32(vdupq_n_u32(0), vcntq_u8((uint8x16_t)a), vdupq_n_u8(1));
}
INLINE unsigned v_negative_lanes(Vec a) { return vaddvq_s32((int32x4_t)(((I32)a < 0) & (I32){1, 2, 4, 8})); }
INLINE unsigned v_nonzero_lanes(Vec a) { return vaddvq_s32((int32x4_t)(((I32)a != 0) & (I32){1, 2, 4, 8})); }
#define BYTES_OF(lane) ((lane) * 0x04040404 + 0x03020100)
INLINE Vec v_compress32(Vec a, unsigned lanes) {
    enum { A = BYTES_OF(0), B = BYTES_OF(1), C = BYTES_OF(2), D = BYTES_OF(3) };
    static const I32 order[16] = {{0}, {A},    {B},    {A, B},    {C},    {A, C},    {B, C},    {A, B, C},
                                  {D}, {A, D}, {B, D}, {A, B, D}, {C, D}, {A, C, D}, {B, C, D}, {A, B, C, D}};
    return (Vec)vqtbl1q_u8((uint8x16_t)a, (uint8x16_t)order[lanes]);
}
INLINE Vec v_lookup32(const int32_t *table, int size, Vec index) {
    if (size > 8) return v_gather(table, (I32)index);
    return (Vec)vqtbl2q_u8(vld1q_u8_x2((const uint8_t *)table), (uint8x16_t)BYTES_OF((U32)index));
}

#else
INLINE Vec v_min32(Vec a, Vec b) { return v_blend((Vec)((I32)a > (I32)b), b, a); }
INLINE Vec v_max32(Vec a, Vec b) { return v_blend((Vec)((I32)a > (I32)b), a, b); }
#ifdef __SSE2__
#include <emmintrin.h>
#define v_min16 _mm_min_epi16
#define v_max16 _mm_max_epi16
INLINE Vec v_dot16(Vec sum, Vec a, Vec b) { return v_add32(sum, _mm_madd_epi16(a, b)); }
INLINE Vec v_scale16(Vec a, Vec b) {
    Vec rounded = _mm_avg_epu16(v_shr16(_mm_mullo_epi16(a, b), 14), (Vec){0});
    return v_add16(v_shl16(_mm_mulhi_epi16(a, b), 1), rounded);
}
#else
INLINE Vec v_min16(Vec a, Vec b) { return v_if_greater16(a, b, b, a); }
INLINE Vec v_max16(Vec a, Vec b) { return v_if_greater16(a, b, a, b); }
INLINE Vec v_dot16(Vec sum, Vec a, Vec b) {
    typedef int32_t Wide __attribute__((vector_size(32)));
    Wide p = __builtin_convertvector((I16)a, Wide) * __builtin_convertvector((I16)b, Wide);
    return v_add32(sum, v_add32((Vec)(I32){p[0], p[2], p[4], p[6]}, (Vec)(I32){p[1], p[3], p[5], p[7]}));
}
INLINE Vec v_scale16(Vec a, Vec b) {
    Vec half = v_splat32(1 << 14), low = v_splat32(0xFFFF);
    return v_halves(v_sar32(v_dot16(half, a & low, b), 15), v_shl32(v_dot16(half, a & ~low, b), 1));
}
#endif
INLINE Vec v_abs16(Vec a) { return v_max16(a, v_sub16((Vec){0}, a)); }
INLINE Vec v_dot8(Vec sum, Vec a, Vec b) {
    sum = v_dot16(sum, a & v_splat16(255), (Vec)((I16)v_shl16(b, 8) >> 8));
    return v_dot16(sum, v_shr16(a, 8), (Vec)((I16)b >> 8));
}
INLINE Vec v_popcount32(Vec a) {
    U32 bits = (U32)a - ((U32)a >> 1 & 0x55555555);
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return (Vec)(((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24);
}
INLINE unsigned v_negative_lanes(Vec a) {
    I32 bits = ((I32)a >> 31) & (I32){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
}
INLINE unsigned v_nonzero_lanes(Vec a) { return v_negative_lanes((Vec)((I32)a != 0)); }
INLINE Vec v_compress32(Vec a, unsigned lanes) {
    int32_t kept[LANES] = {0};
    for (int k = 0, at = 0; k < LANES; at += lanes >> k & 1, k++) kept[at] = ((I32)a)[k];
    return v_load(kept);
}
INLINE Vec v_lookup32(const int32_t *table, int size, Vec index) { return v_gather(table, (I32)index); }
#endif
#endif

INLINE int32_t v_sum32(Vec a) {
    uint32_t sum = 0;
    for (int k = 0; k < LANES; k++) sum += ((U32)a)[k];
    return sum;
}
