#include "target/dots.h"

#include <string.h>

const HyDotKind hy_dot_kinds[HY_DOT_KINDS] = {
    {"s8s8", {HY_INT8_PART, HY_INT8_PART}, 4},         {"u8u8", {HY_UINT8_PART, HY_UINT8_PART}, 4},
    {"u8s8", {HY_UINT8_PART, HY_INT8_PART}, 4},        {"s16", {HY_INT16_PART, HY_INT16_PART}, 2},
    {"bf16", {HY_BFLOAT16_PART, HY_BFLOAT16_PART}, 2},
};

#define AVX(name) {"llvm.x86." name ".128", "llvm.x86." name ".256"}
#define AVX512(name) {"llvm.x86." name ".128", "llvm.x86." name ".256", "llvm.x86." name ".512"}
#define NEON(name) {"llvm.aarch64.neon." name}
#define PMADDWD "llvm.x86.sse2.pmadd.wd"

/* The first row that a CPU has the features for counts. Only AMD's have SSE4a, and only theirs do vdpbf16ps as often as
 * a multiply-add; on Intel's it is slower than the two that it replaces. */
static const HyDot dots[] = {
    {"bf16", {"+avx512bf16", "+sse4a"}, AVX512("avx512bf16.dpbf16ps"), true, 1, 6, AVX512("avx512bf16.cvtne2ps2bf16")},
    {"bf16", {"+avx512bf16"}, AVX512("avx512bf16.dpbf16ps"), true, 4, 8, AVX512("avx512bf16.cvtne2ps2bf16")},
    {"bf16", {"+bf16"}, NEON("bfdot"), true, 1, 4},
    {"s8s8", {"+avxvnniint8"}, AVX("avx2.vpdpbssd"), true, 1, 4},
    {"s8s8", {"+dotprod"}, NEON("sdot"), true, 1, 2},
    {"u8u8", {"+avxvnniint8"}, AVX("avx2.vpdpbuud"), true, 1, 4},
    {"u8u8", {"+dotprod"}, NEON("udot"), true, 1, 2},
    {"u8s8", {"+avx512vnni", "+avx512vl"}, AVX512("avx512.vpdpbusd"), true, 1, 4},
    {"u8s8", {"+avxvnni"}, AVX("avx512.vpdpbusd"), true, 1, 4},
    {"u8s8", {"+i8mm"}, NEON("usdot"), true, 1, 2},
    {"s16", {"+avx512vnni", "+avx512vl"}, AVX512("avx512.vpdpwssd"), true, 1, 4},
    {"s16", {"+avxvnni"}, AVX("avx512.vpdpwssd"), true, 1, 4},
    {"s16", {"+avx512bw"}, {PMADDWD, "llvm.x86.avx2.pmadd.wd", "llvm.x86.avx512.pmaddw.d.512"}, false, 1.5, 1},
    {"s16", {"+avx2"}, {PMADDWD, "llvm.x86.avx2.pmadd.wd"}, false, 1.5, 1},
    {"s16", {"+sse2"}, {PMADDWD}, false, 1.5, 1},
};

const HyDotKind *hy_dot_kind(const char *name) {
  for (int i = 0; i < HY_DOT_KINDS; i++)
    if (strcmp(hy_dot_kinds[i].name, name) == 0)
      return &hy_dot_kinds[i];
  return NULL;
}

/* A library runs on every AArch64, and the oldest glibc that it supports does not know of AVX-VNNI-INT8. */
static bool suits_libraries(const HyDot *dot) {
  return strstr(dot->intrinsics[0], ".x86.") && strcmp(dot->features[0], "+avxvnniint8") != 0;
}

const HyDot *hy_find_dot(const HyCpu *cpu, const char *kind) {
  for (const HyDot *dot = dots; dot < dots + HY_COUNT(dots); dot++)
    if (strcmp(dot->kind, kind) == 0 && (!cpu->is_for_library || suits_libraries(dot)) &&
        hy_cpu_has(cpu, dot->features[0]) && (!dot->features[1] || hy_cpu_has(cpu, dot->features[1])))
      return dot;
  return NULL;
}

int hy_dot_bits(const HyCpu *cpu, const HyDot *dot) {
  int bits = 128;
  for (int width = 1; width < HY_DOT_WIDTHS && dot->intrinsics[width] && bits < cpu->vector_bits; width++)
    bits *= 2;
  return bits;
}

const char *hy_rounder_for(const HyCpu *cpu, int lanes) {
  const HyDot *dot = hy_find_dot(cpu, "bf16");
  for (int width = 0; dot && width < HY_DOT_WIDTHS; width++)
    if (lanes == HY_FEWEST_DOT_LANES << width)
      return dot->rounders[width];
  return NULL;
}
