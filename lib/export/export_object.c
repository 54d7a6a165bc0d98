/* A built library's object: the kernel, the runtime, and exported functions that hand their arguments to it. */
#include "export/export.h"

#include "codegen/codegen_llvm.h"
#include "codegen/ptx.h"
#include "ir/diagnostics.h"
#include "lower/common/emit.h"
#include "runtime/cuda_call.h"
#include "runtime/runtime.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>

#include <string.h>

/* From cmake/RuntimeBitcode.cmake. */
extern const unsigned char hy_runtime_x86_64[], hy_runtime_aarch64[];
extern const unsigned hy_runtime_x86_64_size, hy_runtime_aarch64_size;

#define PORTABLE_SUFFIX ".portable"

/* glibc's numbers for CPUID's leaves, and its order of registers. */
enum { LEAF_1, LEAF_7, LEAF_80000001, LEAF_7_1 = 6 };
enum { EAX, EBX, ECX, EDX };

static const struct {
  const char *name;
  int leaf, reg, bit;
} x86_features[] = {
    {"sse3", LEAF_1, ECX, 0},        {"ssse3", LEAF_1, ECX, 9},         {"fma", LEAF_1, ECX, 12},
    {"sse4.1", LEAF_1, ECX, 19},     {"sse4.2", LEAF_1, ECX, 20},       {"movbe", LEAF_1, ECX, 22},
    {"popcnt", LEAF_1, ECX, 23},     {"avx", LEAF_1, ECX, 28},          {"f16c", LEAF_1, ECX, 29},
    {"bmi", LEAF_7, EBX, 3},         {"avx2", LEAF_7, EBX, 5},          {"bmi2", LEAF_7, EBX, 8},
    {"avx512f", LEAF_7, EBX, 16},    {"avx512dq", LEAF_7, EBX, 17},     {"avx512cd", LEAF_7, EBX, 28},
    {"avx512bw", LEAF_7, EBX, 30},   {"avx512vl", LEAF_7, EBX, 31},     {"avx512vbmi", LEAF_7, ECX, 1},
    {"avx512vnni", LEAF_7, ECX, 11}, {"avx512bitalg", LEAF_7, ECX, 12}, {"avx512vpopcntdq", LEAF_7, ECX, 14},
    {"avxvnni", LEAF_7_1, EAX, 4},   {"lzcnt", LEAF_80000001, ECX, 5},
};

static bool is_x86(const HyCodegen *codegen) {
  return hy_cpu_is_x86(&codegen->cpu);
}

static void set_features(const HyCodegen *codegen, LLVMValueRef function, const char *features) {
  LLVMAddTargetDependentFunctionAttr(function, "target-cpu", is_x86(codegen) ? "x86-64" : "generic");
  LLVMAddTargetDependentFunctionAttr(function, "tune-cpu", codegen->cpu.name);
  LLVMAddTargetDependentFunctionAttr(function, "target-features", features);
}

static const char *baseline_features(const HyCodegen *codegen) {
  return is_x86(codegen) ? "+sse2" : "+neon";
}

/* The kernel may use exactly the features that the library checks for; the CPU's name only tunes it. */
static void require_features(const HyCodegen *codegen, HyLibrary *library) {
  const char *offered = hy_format(codegen->arena, ",%s,", codegen->cpu.features);
  const char *used = baseline_features(codegen);
  for (int i = 0; is_x86(codegen) && i < HY_COUNT(x86_features); i++) {
    if (!strstr(offered, hy_format(codegen->arena, ",+%s,", x86_features[i].name)))
      continue;
    library->x86_features[x86_features[i].leaf][x86_features[i].reg] |= 1U << x86_features[i].bit;
    used = hy_format(codegen->arena, "%s,+%s", used, x86_features[i].name);
  }
  for (LLVMValueRef function = LLVMGetFirstFunction(codegen->module); function;
       function = LLVMGetNextFunction(function))
    if (!LLVMIsDeclaration(function))
      set_features(codegen, function, used);
}

static bool link_runtime(HyCodegen *codegen) {
#define SYMBOL_NAMES(name, function) {name, #function},
  static const char *const names[][2] = {HY_RUNTIME_SYMBOLS(SYMBOL_NAMES)};
  for (int i = 0; i < HY_COUNT(names); i++) {
    LLVMValueRef function = LLVMGetNamedFunction(codegen->module, names[i][0]);
    if (function)
      LLVMSetValueName2(function, names[i][1], strlen(names[i][1]));
  }
  const unsigned char *bytes = is_x86(codegen) ? hy_runtime_x86_64 : hy_runtime_aarch64;
  unsigned size = is_x86(codegen) ? hy_runtime_x86_64_size : hy_runtime_aarch64_size;
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy((const char *)bytes, size, "runtime");
  LLVMModuleRef runtime = NULL;
  bool failed = LLVMParseBitcodeInContext2(codegen->context, buffer, &runtime);
  LLVMDisposeMemoryBuffer(buffer);
  if (failed || LLVMLinkModules2(codegen->module, runtime))
    return false;
  /* So that any number of kernels can be linked into one program. */
  for (LLVMValueRef function = LLVMGetFirstFunction(codegen->module); function;
       function = LLVMGetNextFunction(function))
    if (!LLVMIsDeclaration(function))
      LLVMSetLinkage(function, LLVMInternalLinkage);
  return true;
}

static LLVMValueRef add_constant(const HyCodegen *codegen, const char *name, LLVMValueRef value) {
  LLVMValueRef global = LLVMAddGlobal(codegen->module, LLVMTypeOf(value), name);
  LLVMSetInitializer(global, value);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetAlignment(global, sizeof(HyWord));
  return global;
}

static LLVMValueRef add_gpu_state(const HyCodegen *codegen) {
  LLVMTypeRef type = LLVMArrayType2(LLVMInt8TypeInContext(codegen->context), sizeof(HyCudaState));
  LLVMValueRef state = add_constant(codegen, HY_ATTR_STATE, LLVMConstNull(type));
  LLVMSetGlobalConstant(state, false);
  return state;
}

/* A HyLibraryCode, for the symbols that end in `suffix`. Both architectures lay the structs out as this one does. */
static LLVMValueRef describe_code(const HyCodegen *codegen, LLVMValueRef library, const char *suffix,
                                  LLVMValueRef portable) {
  LLVMModuleRef module = codegen->module;
  LLVMValueRef null = LLVMConstNull(LLVMPointerTypeInContext(codegen->context, 0));
  LLVMValueRef gpu_code = LLVMGetNamedGlobal(module, hy_format(codegen->arena, HY_CUDA_CODE_SYMBOL "%s", suffix));
  if (gpu_code)
    LLVMSetLinkage(gpu_code, LLVMPrivateLinkage);
  LLVMValueRef fields[] = {library,
                           LLVMGetNamedFunction(module, HY_SHAPES_SYMBOL),
                           LLVMGetNamedFunction(module, hy_format(codegen->arena, HY_RUN_SYMBOL "%s", suffix)),
                           gpu_code ? LLVMGetNamedFunction(module, "hy_library_run_on_gpu") : null,
                           gpu_code ? LLVMGetNamedFunction(module, "hy_library_read_number") : null,
                           gpu_code ? gpu_code : null,
                           gpu_code ? add_gpu_state(codegen) : null,
                           portable ? portable : null};
  return add_constant(codegen, HY_ATTR_CODE,
                      LLVMConstStructInContext(codegen->context, fields, HY_COUNT(fields), false));
}

static LLVMValueRef describe(const HyCodegen *codegen, const HyLibrary *library) {
  size_t bytes = sizeof *library + (size_t)(library->inputs + library->results) * sizeof(HyLibraryParameter);
  LLVMValueRef description = add_constant(
      codegen, HY_ATTR_LIBRARY, LLVMConstStringInContext2(codegen->context, (const char *)library, bytes, true));
  bool has_portable = LLVMGetNamedFunction(codegen->module, HY_RUN_SYMBOL PORTABLE_SUFFIX) != NULL;
  return describe_code(codegen, description, "",
                       has_portable ? describe_code(codegen, description, PORTABLE_SUFFIX, NULL) : NULL);
}

static LLVMTypeRef type_of(LLVMContextRef context, const HyCArgument *argument) {
  if (argument->is_pointer)
    return LLVMPointerTypeInContext(context, 0);
  if (argument->dtype == HY_FLOAT32 || argument->dtype == HY_FLOAT64)
    return argument->dtype == HY_FLOAT32 ? LLVMFloatTypeInContext(context) : LLVMDoubleTypeInContext(context);
  return LLVMIntTypeInContext(context, 8 * (unsigned)hy_dtype_bytes(argument->dtype));
}

/* What the object defines gives way, as it is all internal. What it imports cannot. */
static bool free_name(const HyCodegen *codegen, const char *name) {
  LLVMValueRef holder = LLVMGetNamedFunction(codegen->module, name);
  holder = holder ? holder : LLVMGetNamedGlobal(codegen->module, name);
  if (holder && LLVMIsDeclaration(holder)) {
    hy_error(codegen->location, "the library calls the C function '%s', so it cannot define it; rename the kernel",
             name);
    return false;
  }
  const char *other = hy_format(codegen->arena, "hybrid.%s", name);
  if (holder)
    LLVMSetValueName2(holder, other, strlen(other));
  return true;
}

static bool add_entry_point(HyCodegen *codegen, const char *name, const HyCArguments *arguments, const char *handler,
                            LLVMValueRef code) {
  LLVMValueRef callee = LLVMGetNamedFunction(codegen->module, handler);
  if (!free_name(codegen, name))
    return false;
  LLVMContextRef context = codegen->context;
  LLVMTypeRef *types = HY_NEW(codegen->arena, LLVMTypeRef, arguments->count + 1);
  for (int i = 0; i < arguments->count; i++)
    types[i] = type_of(context, &arguments->items[i]);
  LLVMTypeRef type = LLVMFunctionType(LLVMInt32TypeInContext(context), types, (unsigned)arguments->count, false);
  LLVMValueRef function = LLVMAddFunction(codegen->module, name, type);
  set_features(codegen, function, baseline_features(codegen));

  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
  LLVMTypeRef word = LLVMInt64TypeInContext(context);
  LLVMValueRef words = LLVMBuildAlloca(builder, LLVMArrayType2(word, (uint64_t)arguments->count + 1), "");
  for (unsigned i = 0; i < (unsigned)arguments->count; i++) {
    LLVMValueRef position = LLVMConstInt(word, i, false);
    LLVMBuildStore(builder, LLVMGetParam(function, i), LLVMBuildGEP2(builder, word, words, &position, 1, ""));
  }
  LLVMBuildRet(builder,
               LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, (LLVMValueRef[]){code, words}, 2, ""));
  LLVMDisposeBuilder(builder);
  return true;
}

static bool add_entry_points(HyCodegen *codegen, const HyInterface *interface) {
  HyCArgument aot[7] = {{.dtype = HY_INT32}};
  for (int i = 1; i < HY_COUNT(aot); i++)
    aot[i].is_pointer = true;
  LLVMValueRef code = describe(codegen, interface->library);
  const char *name = interface->name;
  HyArena *arena = codegen->arena;
  return add_entry_point(codegen, name, &(HyCArguments){aot, HY_COUNT(aot)}, "hy_library_call", code) &&
         add_entry_point(codegen, hy_format(arena, "%s_run", name), &interface->run, "hy_library_run", code) &&
         add_entry_point(codegen, hy_format(arena, "%s_shapes", name), &interface->shapes, "hy_library_shapes", code);
}

static bool finish_kernel(HyCodegen *codegen, const HyInterface *interface, MlirOperation module) {
  require_features(codegen, interface->library);
  return hy_codegen_optimize(codegen) && hy_embed_gpu_code(codegen, module);
}

static void add_suffix(HyArena *arena, LLVMValueRef global) {
  const char *name = hy_format(arena, "%s" PORTABLE_SUFFIX, LLVMGetValueName2(global, &(size_t){0}));
  LLVMSetValueName2(global, name, strlen(name));
}

static bool add_portable_kernel(HyCodegen *codegen, const HyInterface *interface, MlirOperation portable) {
  LLVMModuleRef first = codegen->module;
  bool done = hy_codegen_add_module(codegen, portable) && finish_kernel(codegen, interface, portable);
  LLVMModuleRef second = codegen->module;
  codegen->module = first;
  if (!done) {
    LLVMDisposeModule(second);
    return false;
  }
  add_suffix(codegen->arena, LLVMGetNamedFunction(second, HY_SHAPES_SYMBOL));
  add_suffix(codegen->arena, LLVMGetNamedFunction(second, HY_RUN_SYMBOL));
  add_suffix(codegen->arena, LLVMGetNamedGlobal(second, HY_CUDA_CODE_SYMBOL));
  return !LLVMLinkModules2(first, second);
}

bool hy_export_object(HyArena *arena, const HyInterface *interface, MlirOperation module, MlirOperation portable,
                      HyCode *object) {
  HyCodegen codegen;
  bool done = hy_codegen_open(&codegen, arena, module) && finish_kernel(&codegen, interface, module) &&
              (!portable.ptr || add_portable_kernel(&codegen, interface, portable)) && link_runtime(&codegen) &&
              add_entry_points(&codegen, interface) && hy_codegen_run_passes(&codegen, "globaldce") &&
              hy_codegen_emit(&codegen, HY_CODE_OBJECT, object);
  hy_codegen_close(&codegen);
  return done;
}
