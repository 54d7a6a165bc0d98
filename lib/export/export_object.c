/* A built library's object: the kernel, the runtime, and exported functions that hand their arguments to it. */
#include "export/export.h"

#include "codegen/codegen_llvm.h"
#include "codegen/ptx.h"
#include "export/manifest.h"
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
    {"avxvnni", LEAF_7_1, EAX, 4},   {"avx512bf16", LEAF_7_1, EAX, 5},  {"lzcnt", LEAF_80000001, ECX, 5},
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
static void require_features(const HyCodegen *codegen, HyVersion *version) {
  const char *offered = hy_format(codegen->arena, ",%s,", codegen->cpu.features);
  const char *used = baseline_features(codegen);
  for (int i = 0; is_x86(codegen) && i < HY_COUNT(x86_features); i++) {
    if (!strstr(offered, hy_format(codegen->arena, ",+%s,", x86_features[i].name)))
      continue;
    version->x86_features[x86_features[i].leaf][x86_features[i].reg] |= 1U << x86_features[i].bit;
    used = hy_format(codegen->arena, "%s,+%s", used, x86_features[i].name);
  }
  for (LLVMValueRef function = LLVMGetFirstFunction(codegen->module); function;
       function = LLVMGetNextFunction(function))
    if (!LLVMIsDeclaration(function))
      set_features(codegen, function, used);
}

/* A function of the runtime that the module calls gets the name that the runtime defines. */
static void rename_callee(const HyCodegen *codegen, const char *called, const char *defined) {
  LLVMValueRef function = LLVMGetNamedFunction(codegen->module, called);
  if (function)
    LLVMSetValueName2(function, defined, strlen(defined));
}

static bool link_runtime(HyCodegen *codegen) {
#define RENAME(name, function) rename_callee(codegen, name, #function);
  HY_RUNTIME_SYMBOLS(RENAME)
#undef RENAME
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

static const char *versioned(const HyCodegen *codegen, const char *symbol, const HyVersion *version) {
  return hy_format(codegen->arena, "%s.%d", symbol, version->number);
}

static LLVMValueRef describe_library(const HyCodegen *codegen, HyLibrary *library, const HyVersion *version) {
  size_t bytes = sizeof *library + (size_t)(library->inputs + library->results) * sizeof(HyLibraryParameter);
  library = hy_copy(codegen->arena, library, bytes);
  for (int i = 0; version->fixed && i < library->inputs * HY_SLOT_RANK; i++)
    library->parameters[i / HY_SLOT_RANK].sizes[i % HY_SLOT_RANK] = version->fixed[i] ? version->fixed[i] : -1;
  memcpy(library->x86_features, version->x86_features, sizeof library->x86_features);
  return add_constant(codegen, HY_ATTR_LIBRARY,
                      LLVMConstStringInContext2(codegen->context, (const char *)library, bytes, true));
}

/* The HyLibraryCode of the first version that serves `general`, or with -1 none. It leads to the others. Both
 * architectures lay the structs out as this one does. */
static LLVMValueRef describe(const HyCodegen *codegen, const HyInterface *interface, LLVMValueRef next, int general) {
  LLVMModuleRef module = codegen->module;
  LLVMValueRef null = LLVMConstNull(LLVMPointerTypeInContext(codegen->context, 0)), code = null;
  for (int i = interface->versions.count - 1; i >= 0; i--) {
    const HyVersion *version = &interface->versions.items[i];
    if ((version->fixed ? version->general : -1) != general)
      continue;
    LLVMValueRef gpu_code = LLVMGetNamedGlobal(module, versioned(codegen, HY_CUDA_CODE_SYMBOL, version));
    if (gpu_code)
      LLVMSetLinkage(gpu_code, LLVMPrivateLinkage);
    LLVMValueRef fields[] = {describe_library(codegen, interface->library, version),
                             LLVMGetNamedFunction(module, versioned(codegen, HY_SHAPES_SYMBOL, version)),
                             LLVMGetNamedFunction(module, versioned(codegen, HY_RUN_SYMBOL, version)),
                             gpu_code ? LLVMGetNamedFunction(module, "hy_library_run_on_gpu") : null,
                             gpu_code ? LLVMGetNamedFunction(module, "hy_library_read_number") : null,
                             gpu_code ? gpu_code : null,
                             gpu_code ? add_gpu_state(codegen) : null,
                             code,
                             next ? next : null,
                             version->fixed ? null : describe(codegen, interface, NULL, version->number)};
    code = add_constant(codegen, HY_ATTR_CODE,
                        LLVMConstStructInContext(codegen->context, fields, HY_COUNT(fields), false));
  }
  return code;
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
  if (holder && LLVMGetLinkage(holder) == LLVMExternalLinkage) {
    hy_error(codegen->location, "the library would define '%s' twice; rename a kernel", name);
    return false;
  }
  const char *other = hy_format(codegen->arena, "hybrid.%s", name);
  if (holder)
    LLVMSetValueName2(holder, other, strlen(other));
  return true;
}

static bool add_entry_point(HyCodegen *codegen, const char *name, const HyCArguments *arguments, LLVMValueRef callee,
                            LLVMValueRef code) {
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

/* Everything is found before anything is named, since a kernel may take the name of something internal. */
static bool add_entry_points(HyCodegen *codegen, HyInterfaces interfaces) {
  HyArena *arena = codegen->arena;
  HyCArgument aot[7] = {{.dtype = HY_INT32}};
  for (int i = 1; i < HY_COUNT(aot); i++)
    aot[i].is_pointer = true;
  LLVMValueRef *codes = HY_NEW(arena, LLVMValueRef, interfaces.count);
  bool *follows = HY_NEW(arena, bool, interfaces.count);
  for (int i = interfaces.count - 1; i >= 0; i--) {
    int next = i + 1;
    while (next < interfaces.count && strcmp(interfaces.items[next]->name, interfaces.items[i]->name) != 0)
      next++;
    if (next < interfaces.count)
      follows[next] = true;
    codes[i] = describe(codegen, interfaces.items[i], next < interfaces.count ? codes[next] : NULL, -1);
  }
  LLVMValueRef call = LLVMGetNamedFunction(codegen->module, "hy_library_call");
  LLVMValueRef run = LLVMGetNamedFunction(codegen->module, "hy_library_run");
  LLVMValueRef shapes = LLVMGetNamedFunction(codegen->module, "hy_library_shapes");
  LLVMValueRef run_with = LLVMGetNamedFunction(codegen->module, "hy_library_run_with");
  LLVMValueRef take_fault = LLVMGetNamedFunction(codegen->module, "hy_library_take_fault");
  for (int i = 0; i < interfaces.count; i++) {
    const HyInterface *each = interfaces.items[i];
    if ((!follows[i] && !add_entry_point(codegen, each->name, &(HyCArguments){aot, HY_COUNT(aot)}, call, codes[i])) ||
        !add_entry_point(codegen, hy_format(arena, "%s_run", each->symbol), &each->run, run, codes[i]) ||
        !add_entry_point(codegen, hy_format(arena, "%s_shapes", each->symbol), &each->shapes, shapes, codes[i]))
      return false;
    if (each->is_for_gpu && (!add_entry_point(codegen, hy_format(arena, "%s_run_with", each->symbol), &each->run_with,
                                              run_with, codes[i]) ||
                             !add_entry_point(codegen, hy_format(arena, "%s_take_fault", each->symbol),
                                              &(HyCArguments){0}, take_fault, codes[i])))
      return false;
  }
  return true;
}

static void rename_to(LLVMValueRef global, const char *name) {
  if (global)
    LLVMSetValueName2(global, name, strlen(name));
}

static void add_manifest(const HyCodegen *codegen, HyText manifest) {
  LLVMValueRef text = LLVMConstStringInContext2(codegen->context, manifest.data, manifest.length, false);
  LLVMValueRef symbols[] = {add_constant(codegen, HY_MANIFEST_SYMBOL, text),
                            LLVMGetNamedFunction(codegen->module, "hy_library_last_fault")};
  rename_to(symbols[1], HY_LAST_FAULT_SYMBOL);
  for (int i = 0; i < HY_COUNT(symbols); i++)
    LLVMSetLinkage(symbols[i], LLVMExternalLinkage);
}

static int count_features(const HyVersion *version) {
  int count = 0;
  for (int leaf = 0; leaf < HY_CPUID_LEAVES; leaf++)
    for (int i = 0; i < HY_CPUID_REGISTERS; i++)
      count += __builtin_popcount(version->x86_features[leaf][i]);
  return count;
}

static void insert_version(HyArena *arena, HyInterface *interface, HyVersion version) {
  HY_PUSH(arena, &interface->versions, version);
  HyVersion *versions = interface->versions.items;
  for (int i = interface->versions.count - 1; i > 0 && count_features(&versions[i - 1]) < count_features(&version);
       i--) {
    versions[i] = versions[i - 1];
    versions[i - 1] = version;
  }
}

/* Leaves the new module in the codegen, even after an error. */
static bool translate_next(HyCodegen *codegen, MlirOperation module) {
  const char *triple = codegen->cpu.triple;
  codegen->module = NULL;
  codegen->location = mlirOperationGetLocation(module);
  if (!hy_cpu_of(module, &codegen->cpu))
    return false;
  if (strcmp(triple, codegen->cpu.triple) == 0)
    return hy_codegen_add_module(codegen, module);
  hy_error(codegen->location, "the CPUs of one library must be all x86-64 or all AArch64");
  return false;
}

bool hy_export_version(HyObject *object, HyInterface *interface, MlirOperation module, const int64_t *fixed) {
  HyCodegen *codegen = &object->codegen;
  LLVMModuleRef whole = codegen->module;
  object->general = fixed ? object->general : object->versions;
  HyVersion version = {object->versions++, fixed, object->general};
  bool done = whole ? translate_next(codegen, module) : hy_codegen_open(codegen, object->arena, module);
  if (done)
    require_features(codegen, &version);
  done = done && hy_codegen_optimize(codegen) && hy_embed_gpu_code(codegen, module);
  LLVMModuleRef added = codegen->module;
  codegen->module = whole ? whole : added;
  if (!done) {
    LLVMDisposeModule(whole ? added : NULL);
    return false;
  }
  rename_to(LLVMGetNamedFunction(added, HY_SHAPES_SYMBOL), versioned(codegen, HY_SHAPES_SYMBOL, &version));
  rename_to(LLVMGetNamedFunction(added, HY_RUN_SYMBOL), versioned(codegen, HY_RUN_SYMBOL, &version));
  rename_to(LLVMGetNamedGlobal(added, HY_CUDA_CODE_SYMBOL), versioned(codegen, HY_CUDA_CODE_SYMBOL, &version));
  insert_version(object->arena, interface, version);
  return !whole || !LLVMLinkModules2(whole, added);
}

bool hy_export_finish(HyObject *object, HyInterfaces interfaces, HyText manifest, HyCode *code) {
  HyCodegen *codegen = &object->codegen;
  if (!link_runtime(codegen))
    return false;
  if (manifest.length)
    add_manifest(codegen, manifest);
  return add_entry_points(codegen, interfaces) && hy_codegen_run_passes(codegen, "globaldce") &&
         hy_codegen_emit(codegen, HY_CODE_OBJECT, code);
}

void hy_export_close(HyObject *object) {
  if (object->versions)
    hy_codegen_close(&object->codegen);
}
