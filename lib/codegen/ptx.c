#include "codegen/ptx.h"

#include "codegen/cut_blocks.h"
#include "codegen/libdevice.h"
#include "codegen/trim_accesses.h"
#include "codegen/widen_halves.h"
#include "ir/diagnostics.h"
#include "lower/gpu/passes.h"
#include "support/numbers.h"
#include "support/text.h"
#include "target/machine.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>

#include <string.h>

/* In LLVM's instructions. A block costs the optimiser as much as several. */
enum { MOST_OPTIMIZED = 60000, MATHS_FUNCTION_SIZE = 80, BLOCK_SIZE = 8 };

/* It brought products by warp groups and bulk copies. */
enum { HOPPER_PTX_VERSION = 80 };
/* It brought one warp's products of float8. */
enum { FLOAT8_PTX_VERSION = 84 };

static MlirOperation device_module(MlirOperation module) {
  HY_EACH_OP (op, hy_body(module))
    if (hy_is(op, HY_GPU_MODULE))
      return op;
  hy_error(mlirOperationGetLocation(module), "the module has no GPU code; run --hybrid-gpu-pipeline first");
  return HY_NO_OP;
}

static bool is_from_libdevice(LLVMValueRef function) {
  return strncmp(LLVMGetValueName2(function, &(size_t){0}), "__nv_", strlen("__nv_")) == 0;
}

static bool calls_libdevice(LLVMModuleRef module) {
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
    if (LLVMIsDeclaration(function) && is_from_libdevice(function))
      return true;
  return false;
}

static LLVMModuleRef read_libdevice(HyCodegen *codegen) {
  const char *path = hy_find_libdevice(codegen->arena);
  LLVMMemoryBufferRef buffer = NULL;
  LLVMModuleRef library = NULL;
  char *message = NULL;
  if (path && !LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message) &&
      LLVMGetBitcodeModuleInContext2(codegen->context, buffer, &library))
    library = NULL;
  LLVMDisposeMessage(message);
  if (!library)
    hy_error(codegen->location,
             "maths functions on a GPU need NVIDIA's libdevice, which %s; run 'pip install nvidia-nvvm', or set "
             "CUDA_HOME to a CUDA toolkit or HYBRID_LIBDEVICE to its libdevice.10.bc",
             path ? hy_format(codegen->arena, "cannot be read from '%s'", path) : "was not found");
  return library;
}

static void hide(LLVMValueRef global) {
  if (!LLVMIsDeclaration(global) && LLVMGetLinkage(global) == LLVMLinkOnceODRLinkage)
    LLVMSetLinkage(global, LLVMInternalLinkage);
}

static bool link_libdevice(HyCodegen *codegen) {
  if (!calls_libdevice(codegen->module))
    return true;
  LLVMModuleRef library = read_libdevice(codegen);
  if (!library)
    return false;
  LLVMSetTarget(library, LLVMGetTarget(codegen->module));
  LLVMSetDataLayout(library, LLVMGetDataLayoutStr(codegen->module));
  /* With this linkage only what is called is read. */
  for (LLVMValueRef function = LLVMGetFirstFunction(library); function; function = LLVMGetNextFunction(function))
    if (!LLVMIsDeclaration(function) && LLVMGetLinkage(function) == LLVMExternalLinkage)
      LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
  if (LLVMLinkModules2(codegen->module, library))
    return false;
  for (LLVMValueRef function = LLVMGetFirstFunction(codegen->module); function;
       function = LLVMGetNextFunction(function))
    hide(function);
  if (!calls_libdevice(codegen->module))
    return true;
  hy_error(codegen->location, "'%s' is not NVIDIA's libdevice: it lacks a function", hy_find_libdevice(codegen->arena));
  return false;
}

static const char plain_passes[] = "nvvm-reflect,function(sroa,early-cse,simplifycfg),globaldce";

/* These bring each address to a base and a constant, and then join neighbours. */
static const char joining_passes[] =
    "function(infer-address-spaces,separate-const-offset-from-gep,slsr,early-cse,load-store-vectorizer)";

/* About how many instructions the module will have once libdevice's functions are inlined. */
static int64_t inlined_size(LLVMModuleRef module) {
  int64_t size = 0;
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
      size += BLOCK_SIZE;
      for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
        size += LLVMIsACallInst(at) && is_from_libdevice(LLVMGetCalledValue(at)) ? MATHS_FUNCTION_SIZE : 1;
    }
  return size;
}

typedef struct Limits {
  int64_t most_optimized;
} Limits;

/* `hybrid.machine` may lower the limit. */
static bool is_long(HyCodegen *codegen, MlirOperation device) {
  static const HyMachineField field = HY_MACHINE_FIELD(Limits, most_optimized);
  Limits limits = {MOST_OPTIMIZED};
  hy_adjust_machine(device, &field, 1, &limits);
  return inlined_size(codegen->module) > limits.most_optimized;
}

/* LLVM must not move such an instruction into a branch that only some of its threads take. */
static void mark_convergent(HyCodegen *codegen) {
  unsigned kind = LLVMGetEnumAttributeKindForName("convergent", strlen("convergent"));
  for (LLVMValueRef function = LLVMGetFirstFunction(codegen->module); function;
       function = LLVMGetNextFunction(function))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block))
      for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
        LLVMValueRef assembly = LLVMIsACallInst(at) ? LLVMIsAInlineAsm(LLVMGetCalledValue(at)) : NULL;
        size_t length = 0;
        const char *text = assembly ? LLVMGetInlineAsmAsmString(assembly, &length) : "";
        if (memmem(text, length, ".sync", strlen(".sync")) || memmem(text, length, "bar.", strlen("bar.")))
          LLVMAddCallSiteAttribute(at, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                   LLVMCreateEnumAttribute(codegen->context, kind, 0));
      }
}

/* The scheduler leaves unrolling and the arithmetic of addresses to LLVM. That takes more than linear time, so long
 * code is only tidied, and calls its maths functions. */
static bool link_and_optimize(HyCodegen *codegen, MlirOperation device) {
  bool is_plain = is_long(codegen, device);
  mark_convergent(codegen);
  if (!link_libdevice(codegen))
    return false;
  bool done = hy_codegen_run_passes(codegen, is_plain ? plain_passes : "default<O3>");
  if (done && !is_plain) {
    hy_cut_long_blocks(codegen->module);
    done = hy_codegen_run_passes(codegen, joining_passes);
  }
  hy_trim_accesses(codegen->module);
  hy_widen_halves_in_words(codegen->module);
  return done;
}

HyCudaNeeds hy_gpu_needs(MlirOperation module, const HyGpu *gpu) {
  HyCudaNeeds needs;
  memset(&needs, 0, sizeof needs); /* The padding reaches the object too. */
  MlirOperation device = device_module(module);
  needs.capability = gpu->capability;
  needs.shared_bytes = (int32_t)hy_int_attr(device, HY_ATTR_SHARED_BYTES, 0);
  needs.is_exact = hy_has_attr(device, HY_ATTR_WARP_GROUPS);
  HY_EACH_OP (op, hy_body(device))
    needs.has_tensor_maps |= hy_has_attr(op, HY_ATTR_TENSOR_MAPS);
  return needs;
}

static bool multiplies_float8_in_warps(HyArena *arena, MlirOperation module) {
  HyOps instructions = hy_collect(arena, device_module(module), HY_LLVM_INLINE_ASM);
  HY_EACH (instruction, instructions)
    if (strstr(hy_text_attr(*instruction, HY_ATTR_ASM_STRING), ".row.col.f32.e"))
      return true;
  return false;
}

/* The oldest version of PTX that will do, so that older drivers still take what they can. */
static bool choose_target(HyCodegen *codegen, MlirOperation module, const HyGpu *gpu) {
  HyCudaNeeds needs = hy_gpu_needs(module, gpu);
  if ((needs.is_exact && !gpu->warp_group_products) || (needs.has_tensor_maps && !gpu->bulk_copies)) {
    hy_error(codegen->location, "%s%s has no %s", hy_has_attr(module, HY_ATTR_PORTABLE) ? "portable code for " : "",
             gpu->name, needs.is_exact && !gpu->warp_group_products ? "products by warp groups" : "bulk copies");
    return false;
  }
  int version = (int)hy_max(gpu->ptx_version, needs.is_exact || needs.has_tensor_maps ? HOPPER_PTX_VERSION : 0);
  if (version < FLOAT8_PTX_VERSION && multiplies_float8_in_warps(codegen->arena, module))
    version = FLOAT8_PTX_VERSION;
  codegen->cpu = (HyCpu){.name = hy_format(codegen->arena, "%s%s", gpu->name, needs.is_exact ? "a" : ""),
                         .triple = "nvptx64-nvidia-cuda",
                         .features = hy_format(codegen->arena, "+ptx%d", version)};
  return true;
}

bool hy_generate_gpu_code(HyArena *arena, MlirOperation module, HyCodeKind kind, HyCode *code) {
  HyGpu gpu;
  MlirOperation device = device_module(module);
  HyCodegen codegen = {.arena = arena, .location = mlirOperationGetLocation(module)};
  if (!device.ptr || !hy_gpu_of(module, &gpu) || !choose_target(&codegen, module, &gpu))
    return false;
  bool done = hy_codegen_translate(&codegen, device) && link_and_optimize(&codegen, device) &&
              hy_codegen_emit(&codegen, kind, code);
  hy_codegen_close(&codegen);
  return done;
}

static int32_t add_string(HyText *text, MlirStringRef string) {
  int32_t offset = (int32_t)text->length;
  hy_append_callback(string, text);
  hy_append_bytes(text, "", 1);
  return offset;
}

/* The bytes of the HyCudaCode. */
static HyText describe_code(HyArena *arena, MlirOperation module, const HyGpu *gpu, HyCode ptx) {
  MlirOperation device = device_module(module);
  HyOps kernels = {0};
  HY_EACH_OP (op, hy_body(device))
    if (hy_has_attr(op, HY_NVVM_KERNEL))
      HY_PUSH(arena, &kernels, op);
  size_t bytes = sizeof(HyCudaCode) + (size_t)kernels.count * sizeof(HyCudaKernel);
  HyCudaCode *header = hy_alloc(arena, bytes);
  HyText text = {.arena = arena};
  hy_append_bytes(&text, header, bytes);
  header->needs = hy_gpu_needs(module, gpu);
  header->has_checks = hy_has_attr(device, "hybrid.sites");
  header->has_guards = hy_has_attr(device, HY_ATTR_GUARDS);
  HY_EACH (kernel, kernels)
    header->kernels[header->kernel_count++] =
        (HyCudaKernel){.name = add_string(&text, hy_ref(hy_text_attr(*kernel, HY_ATTR_SYM_NAME))),
                       .shared_bytes = (int32_t)hy_int_attr(*kernel, HY_ATTR_SHARED_BYTES, 0),
                       .tensor_maps = (int32_t)hy_int_attr(*kernel, HY_ATTR_TENSOR_MAPS, 0)};
  if (header->has_checks)
    header->sites = add_string(&text, mlirStringAttrGetValue(hy_attr(device, "hybrid.sites")));
  header->ptx = add_string(&text, mlirStringRefCreate(ptx.data, ptx.size));
  memcpy(text.data, header, bytes);
  return text;
}

bool hy_embed_gpu_code(HyCodegen *host, MlirOperation module) {
  if (!hy_targets_gpu(module))
    return true;
  HyCode ptx;
  HyGpu gpu;
  if (!hy_gpu_of(module, &gpu) || !hy_generate_gpu_code(host->arena, module, HY_CODE_ASSEMBLY, &ptx))
    return false;
  HyText text = describe_code(host->arena, module, &gpu, ptx);
  LLVMValueRef bytes = LLVMConstStringInContext2(host->context, text.data, text.length, true);
  LLVMValueRef global = LLVMAddGlobal(host->module, LLVMTypeOf(bytes), HY_CUDA_CODE_SYMBOL);
  LLVMSetInitializer(global, bytes);
  LLVMSetGlobalConstant(global, true);
  LLVMSetAlignment(global, _Alignof(HyCudaCode));
  return true;
}
