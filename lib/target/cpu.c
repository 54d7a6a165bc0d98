#include "target/cpu.h"

#include "ir/diagnostics.h"
#include "support/numbers.h"
#include "target/machine.h"

#include <llvm-c/TargetMachine.h>

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define X86 "x86_64-unknown-linux-gnu"
#define ARM "aarch64-unknown-linux-gnu"

/* The extensions that arithmetic and memory operations can be compiled to. */
#define V1 "+sse,+sse2"
#define V2 V1 ",+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt,+cx16"
#define V3 V2 ",+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+movbe"
#define V4 V3 ",+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"
#define ALDER_LAKE V3 ",+avxvnni,+gfni"
#define ICE_LAKE V4 ",+avx512vnni,+avx512vbmi,+avx512vbmi2,+avx512ifma,+avx512bitalg,+avx512vpopcntdq,+gfni"
#define SAPPHIRE_RAPIDS ICE_LAKE ",+avx512bf16,+avx512fp16,+avxvnni"
#define ZEN V3 ",+sse4a"
#define ZEN_4 ICE_LAKE ",+avx512bf16,+sse4a"
#define ARROW_LAKE ALDER_LAKE ",+avxvnniint8"
#define NEON "+neon"
#define NEON_DOT NEON ",+dotprod"
#define NEON_BF16 NEON_DOT ",+bf16,+i8mm"

/* A core's share of the third cache is given beside its second. Virtual machines report the whole, however many share
 * it, so no more than the larger number is believed. */
enum { TYPICAL_CORES = 8, TYPICAL_THIRD_CACHE = 2, LARGEST_THIRD_CACHE = 4, USUAL_WHOLE_THIRD_CACHE = 32768 };

/* The cores of the last decade differ too little in these to need a row each. */
static const HyCpuRates RECENT_CORE = {
    .arithmetic = 2,
    .memory_slots = 2,
    .instructions = 4.5,
    .streamed_bytes = 12,
    .cached_vectors = 0.7,
    .float_latency = 3.5,
    .store_to_load = 7,
    .loop_step = 0.3,
    .loop_entry = 1.5,
    .lane_merge = 7,
    .call = 4,
    .scattered_store = 2,
    .line_visits = {0.5, 3, 15},
};

typedef struct Model {
  const char *name;
  const char *triple;
  const char *features;
  int l1_kilobytes;
  int l2_kilobytes;
  const char *llvm_name; /* Where it differs. */
} Model;

/* Only these names reach LLVM, for which an unknown one is a fatal error. A family has its smallest common caches. */
static const Model models[] = {
    {"x86-64", X86, V1, 32, 256},
    {"x86-64-v2", X86, V2, 32, 256},
    {"x86-64-v3", X86, V3, 32, 256},
    {"x86-64-v4", X86, V4, 32, 1024},
    {"nehalem", X86, V2, 32, 256},
    {"sandybridge", X86, V2 ",+avx", 32, 256},
    {"haswell", X86, V3, 32, 256},
    {"broadwell", X86, V3, 32, 256},
    {"skylake", X86, V3, 32, 256},
    {"alderlake", X86, ALDER_LAKE, 48, 1280},
    {"raptorlake", X86, ALDER_LAKE, 48, 2048},
    {"meteorlake", X86, ALDER_LAKE, 48, 2048},
    {"arrowlake", X86, ARROW_LAKE, 48, 3072},
    {"lunarlake", X86, ARROW_LAKE, 48, 2560},
    {"sierraforest", X86, ARROW_LAKE, 32, 1024},
    {"skylake-avx512", X86, V4, 32, 1024},
    {"cascadelake", X86, V4 ",+avx512vnni", 32, 1024},
    {"icelake-client", X86, ICE_LAKE, 48, 512},
    {"icelake-server", X86, ICE_LAKE, 48, 1280},
    {"tigerlake", X86, ICE_LAKE, 48, 1280},
    {"sapphirerapids", X86, SAPPHIRE_RAPIDS, 48, 2048},
    {"emeraldrapids", X86, SAPPHIRE_RAPIDS, 48, 2048},
    {"graniterapids", X86, SAPPHIRE_RAPIDS, 48, 2048},
    {"znver1", X86, ZEN, 32, 512},
    {"znver2", X86, ZEN, 32, 512},
    {"znver3", X86, ZEN, 32, 512},
    {"znver4", X86, ZEN_4, 32, 1024},
    {"znver5", X86, ZEN_4 ",+avxvnni", 48, 1024},
    {"aarch64", ARM, NEON, 32, 256, "generic"},
    {"cortex-a72", ARM, NEON, 32, 256},
    {"cortex-a76", ARM, NEON_DOT, 64, 256},
    {"neoverse-n1", ARM, NEON_DOT, 64, 1024},
    {"neoverse-n2", ARM, NEON_BF16, 64, 1024},
    {"neoverse-v1", ARM, NEON_BF16, 64, 1024},
    {"neoverse-v2", ARM, NEON_BF16, 64, 1024},
    {"apple-m1", ARM, NEON_DOT, 128, 3072},
    {"apple-m2", ARM, NEON_BF16, 128, 4096},
    {"apple-m3", ARM, NEON_BF16, 128, 2048},
    {"apple-m4", ARM, NEON_BF16, 128, 2048},
};

static bool has_feature(const char *features, const char *feature) {
  size_t length = strlen(feature);
  for (const char *at = strstr(features, feature); at; at = strstr(at + 1, feature))
    if (at[length] == ',' || at[length] == '\0')
      return true;
  return false;
}

bool hy_cpu_has(const HyCpu *cpu, const char *feature) {
  return has_feature(cpu->features, feature);
}

static int running_glibc(void) {
  char version[32] = "";
  confstr(_CS_GNU_LIBC_VERSION, version, sizeof version);
  const char *dot = strchr(version, '.');
  return dot ? (int)strtol(dot + 1, NULL, 10) : 0;
}

static HyCpu describe(const Model *model) {
  bool arm = strcmp(model->triple, ARM) == 0;
  bool avx = has_feature(model->features, "+avx");
  bool avx512 = has_feature(model->features, "+avx512vl") && has_feature(model->features, "+avx512bw");
  int avx_bits = avx512 ? 512 : 256;
  return (HyCpu){
      .name = model->llvm_name ? model->llvm_name : model->name,
      .triple = model->triple,
      .features = model->features,
      .vector_bits = avx ? avx_bits : 128,
      .vector_registers = arm || avx512 ? 32 : 16,
      .masked_memory = avx,
      .fused_multiply_add = arm || (has_feature(model->features, "+fma") && has_feature(model->features, "+f16c")),
      .l1_bytes = model->l1_kilobytes * INT64_C(1024),
      .l2_bytes = model->l2_kilobytes * INT64_C(1024),
      .l3_bytes = model->l2_kilobytes * INT64_C(1024) * TYPICAL_THIRD_CACHE,
      .cores = TYPICAL_CORES,
      .glibc = running_glibc(),
      .line_bytes = 64,
      .streams = 8,
      .rates = RECENT_CORE,
      .work_for_a_thread = 12000,
      .least_reuse = 16,
      .triangle_rows = 48,
      .terms_in_a_row = 256,
  };
}

static const Model *find_model(const char *name) {
  for (int i = 0; i < HY_COUNT(models); i++)
    if (strcmp(models[i].name, name) == 0)
      return &models[i];
  return NULL;
}

static bool read_cache_property(int cache, const char *property, char *text, int capacity) {
  char path[96];
  snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", cache, property);
  FILE *file = fopen(path, "re");
  if (!file)
    return false;
  bool found = fgets(text, capacity, file) != NULL;
  fclose(file);
  return found;
}

/* Linux knows the caches on every architecture, as sysconf does not. A virtual machine may hide or invent them. */
static int host_cache_kilobytes(char level, int otherwise) {
  char text[32];
  for (int cache = 0; read_cache_property(cache, "level", text, sizeof text); cache++) {
    if (text[0] != level || !read_cache_property(cache, "type", text, sizeof text) || text[0] == 'I')
      continue;
    long kilobytes = read_cache_property(cache, "size", text, sizeof text) ? strtol(text, NULL, 10) : 0;
    if (kilobytes >= otherwise / 8 && kilobytes <= otherwise * 8L)
      return (int)kilobytes;
  }
  return otherwise;
}

static HyCpu host;

static void detect_host(void) {
#ifdef __aarch64__
  Model model = *find_model("aarch64");
#else
  Model model = *find_model("x86-64");
#endif
  model.llvm_name = LLVMGetHostCPUName();
  model.features = LLVMGetHostCPUFeatures();
  const Model *known = find_model(model.llvm_name);
  const Model *typical = known ? known : &model;
  model.l1_kilobytes = host_cache_kilobytes('1', typical->l1_kilobytes);
  model.l2_kilobytes = host_cache_kilobytes('2', typical->l2_kilobytes);
  host = describe(&model);
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    host.cores = CPU_COUNT(&allowed) > 2 ? CPU_COUNT(&allowed) : 2;
  int64_t whole = host_cache_kilobytes('3', USUAL_WHOLE_THIRD_CACHE) * INT64_C(1024);
  host.l3_bytes = hy_min(hy_max(whole / host.cores, host.l2_bytes), LARGEST_THIRD_CACHE * host.l2_bytes);
}

bool hy_cpu_named(const char *name, HyCpu *cpu) {
  if (strcmp(name, "native") == 0) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect_host);
    *cpu = host;
    return true;
  }
  const Model *model = find_model(name);
  if (model)
    *cpu = describe(model);
  return model != NULL;
}

/* The other fields follow from these. */
const char *hy_cpu_identity(HyArena *arena, const HyCpu *cpu) {
  return hy_format(arena, "%s %s %s %" PRId64 " %" PRId64 " %" PRId64 " %d %d", cpu->triple, cpu->name, cpu->features,
                   cpu->l1_bytes, cpu->l2_bytes, cpu->l3_bytes, cpu->cores, cpu->glibc);
}

const char *hy_cpu_names(HyArena *arena) {
  const char *names = "native";
  for (int i = 0; i < HY_COUNT(models); i++)
    names = hy_format(arena, "%s, %s", names, models[i].name);
  return names;
}

static bool find_cpu(MlirOperation op, HyCpu *cpu) {
  MlirOperation module = hy_enclosing(op, HY_BUILTIN_MODULE);
  if (!module.ptr || !hy_has_attr(module, HY_ATTR_CPU))
    return hy_cpu_named("native", cpu);
  if (!mlirAttributeIsAString(hy_attr(module, HY_ATTR_CPU))) {
    hy_error(mlirOperationGetLocation(module), "'hybrid.cpu' must be a string");
    return false;
  }
  const char *name = hy_text_attr(module, HY_ATTR_CPU);
  if (hy_cpu_named(name, cpu))
    return true;
  HyArena arena = {0};
  hy_error(mlirOperationGetLocation(module), "unknown CPU '%s'; the known ones are %s", name, hy_cpu_names(&arena));
  hy_arena_free(&arena);
  return false;
}

bool hy_cpu_of(MlirOperation op, HyCpu *cpu) {
  static const HyMachineField fields[] = {
      HY_MACHINE_FIELD(HyCpu, l1_bytes),       HY_MACHINE_FIELD(HyCpu, l2_bytes),
      HY_MACHINE_FIELD(HyCpu, cores),          HY_MACHINE_FIELD(HyCpu, line_bytes),
      HY_MACHINE_FIELD(HyCpu, streams),        HY_MACHINE_FIELD(HyCpu, work_for_a_thread),
      HY_MACHINE_FIELD(HyCpu, least_reuse),    HY_MACHINE_FIELD(HyCpu, triangle_rows),
      HY_MACHINE_FIELD(HyCpu, terms_in_a_row), HY_MACHINE_FIELD(HyCpu, l3_bytes),
      HY_MACHINE_FIELD(HyCpu, glibc),
  };
  if (!find_cpu(op, cpu))
    return false;
  MlirOperation module = hy_enclosing(op, HY_BUILTIN_MODULE);
  cpu->is_for_library = module.ptr && hy_has_attr(module, HY_ATTR_PORTABLE);
  return hy_adjust_machine(op, fields, HY_COUNT(fields), cpu);
}
